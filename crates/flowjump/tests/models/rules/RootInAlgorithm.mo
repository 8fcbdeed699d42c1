model RootInAlgorithm
  Real x;
algorithm
  Connections.root(x); //~ error: cannot stand in an algorithm
end RootInAlgorithm;
