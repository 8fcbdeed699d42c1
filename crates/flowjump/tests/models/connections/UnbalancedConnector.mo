model UnbalancedConnector
  connector C
    Real a, b;
    flow Real f;
  end C;
  model Part
    C c(a = 1, b = 2); //~ warning: 2 potential and 1 flow
  end Part;
  Part part;
  //~ part.c.b(0) = 2
end UnbalancedConnector;
