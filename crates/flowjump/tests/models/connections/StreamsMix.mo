model StreamsMix
  connector Port
    Real p;
    flow Real m;
    stream Real h;
  end Port;
  model Source
    parameter Real m, h;
    Port port(m = -m, h = h);
  end Source;
  model Sink
    Port port(p = 1, h = 0);
    Real entering = inStream(port.h), actual = actualStream(port.h);
  end Sink;
  Source cold(m = 3, h = 10), hot(m = 1, h = 50);
  Sink sink;
equation
  connect(cold.port, sink.port);
  connect(hot.port, sink.port);
  //~ sink.entering(0) = 20 +- 1e-12
  //~ sink.actual(0) = 20 +- 1e-12
end StreamsMix;
