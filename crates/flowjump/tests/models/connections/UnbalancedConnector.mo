model UnbalancedConnector
  connector C
    Real a, b;
    flow Real f;
  end C;
  C c; //~ error: 2 potential and 1 flow
end UnbalancedConnector;
