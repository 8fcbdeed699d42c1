model InnerOuter
  model Probe
    outer parameter Real g;
    Real seen = g;
  end Probe;
  model Moon
    inner outer parameter Real g = 1.6;
    Real seen = g;
    Probe probe;
  end Moon;
  inner parameter Real g = 9.8;
  Probe probe; //~ probe.seen(0) = 9.8
  Moon moon; //~ moon.probe.seen(0) = 1.6
  //~ moon.seen(0) = 9.8
end InnerOuter;
