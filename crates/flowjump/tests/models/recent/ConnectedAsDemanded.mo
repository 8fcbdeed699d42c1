model ConnectedAsDemanded "3.6"
  connector Pin
    Real v;
    flow Real i;
  end Pin;
  model Part
    parameter Real v;
    Pin p annotation(mustBeConnected = "needed", mayOnlyConnectOnce = "alone");
    Pin spare if false annotation(mustBeConnected = "needed");
  equation
    p.v = v + p.i;
  end Part;
  Part a(v = 1), b(v = 3);
equation
  connect(a.p, b.p);
  //~ a.p.v(0) = 2 +- 1e-12
end ConnectedAsDemanded;
