model Controller "A plant under sampled feedback, with a period that is set for the run"
  parameter Real period = 0.1;
  Real x(start = 1, fixed = true);
  Real u = -2*sample(x, Clock(period));
equation
  der(x) = hold(u);
end Controller;
//~ options: --set period=0.25
//~ x(0.25) = 0.5 +- 1e-9
//~ x(1) = 0.0625 +- 1e-9
