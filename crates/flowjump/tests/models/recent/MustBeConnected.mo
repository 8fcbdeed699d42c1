model MustBeConnected "3.6"
  connector Pin
    Real v;
    flow Real i;
  end Pin;
  model Ground
    Pin p annotation(mustBeConnected = "a loose ground does nothing");
  equation
    p.v = 0;
  end Ground;
  Ground ground; //~ error: `ground.p` must be connected: a loose ground does nothing
end MustBeConnected;
