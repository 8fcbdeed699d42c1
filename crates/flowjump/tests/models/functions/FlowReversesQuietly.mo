model FlowReversesQuietly "A flow times its actualStream"
  connector Port
    Real p;
    flow Real m;
    stream Real h;
  end Port;

  model Source
    Port port;
  equation
    port.m = 0.5 - time;
    port.h = 10;
  end Source;

  model Tank
    Port port;
    Real energy(start = 0, fixed = true);
  equation
    port.p = 1;
    port.h = 2;
    der(energy) = port.m*actualStream(port.h);
  end Tank;

  Source source;
  Tank tank;
equation
  connect(source.port, tank.port);
  //~ tank.energy(1) = 1 +- 1e-4
  //~ count: state events 0
end FlowReversesQuietly;
