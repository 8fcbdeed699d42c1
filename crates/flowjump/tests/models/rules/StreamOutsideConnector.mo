model StreamOutsideConnector
  stream Real h = 1; //~ error: only an element of a connector
end StreamOutsideConnector;
