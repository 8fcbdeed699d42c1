model FiveInConnections
  connector Pin
    Real v;
    flow Real i;
  end Pin;
  connector Lopsided
    Real a;
    stream Real h;
  end Lopsided;
  connector Out = output Real;
  model Part
    Pin p;
    Out y = 1;
    Real x = 1;
  end Part;
  Part a, b;
  Lopsided one; //~ error: has no flow to carry it
  Lopsided two;
equation
  connect(a.p, b.q); //~ error: `b` has no element `q`
  connect(a.p, b.y); //~ error: these connectors do not match
  connect(a.x, b.p); //~ error: `a.x` is no connector
  connect(a.y, b.y); //~ error: a signal has two sources
  assert(cardinality(b.p) == 2, "connected twice");
end FiveInConnections;
