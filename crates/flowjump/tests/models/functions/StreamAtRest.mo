model StreamAtRest "Inside `smooth`, a flow that trembles about zero triggers no event"
  connector Port
    Real p;
    flow Real m;
    stream Real h;
  end Port;

  model Source
    Port port;
  equation
    port.m = 1e-8*sin(1e4*time);
    port.h = 10;
  end Source;

  model Tank
    Port port;
    Real speed = smooth(0, port.m/sqrt(actualStream(port.h)));
  equation
    port.p = 1;
    port.h = 4;
  end Tank;

  Source source;
  Tank tank;
equation
  connect(source.port, tank.port);
  //~ tank.speed(1) = 9.664375e-10 +- 1e-15
  //~ count: state events 0
end StreamAtRest;
