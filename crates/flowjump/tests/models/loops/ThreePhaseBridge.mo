model ThreePhaseBridge "Six ideal diodes behind inductors, at a tight tolerance"
  model Diode
    Real s, v, i;
    Boolean off(start = true) = s < 0;
  equation
    v = s*(if off then 1 else 1e-5);
    i = s*(if off then 1e-5 else 1);
  end Diode;
  Diode upper[3], lower[3];
  Real current[3](each start = 0, each fixed = true), phase[3], plus, minus, load(start = 500, fixed = true);
equation
  for k in 1:3 loop
    1e-4*der(current[k]) = 325*sin(314.1592653589793*time - 2.0943951023931953*k) - phase[k];
    current[k] = upper[k].i - lower[k].i;
    upper[k].v = phase[k] - plus;
    lower[k].v = minus - phase[k];
  end for;
  load = plus - minus;
  sum(upper.i) = sum(lower.i) + 1e-6*minus;
  1e-3*der(load) = sum(upper.i) - load/2;
  assert(load > 350 and load < 700, "the bridge does not rectify");
  annotation(experiment(StopTime = 0.04, Tolerance = 1e-10));
end ThreePhaseBridge;
