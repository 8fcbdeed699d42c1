model StartThroughParameter "3.6: a start value ranks by the level where its parameter was set"
  model Tank
    parameter Real level0 = 1;
    Real level(start = level0);
  end Tank;
  model Plant
    Tank tank;
    Real gauge(start = 5);
  equation
    gauge = tank.level;
    der(gauge) = 0;
  end Plant;
  Plant plain, filled(tank(level0 = 3));
  //~ plain.gauge(0) = 5
  //~ filled.gauge(0) = 3
end StartThroughParameter;
