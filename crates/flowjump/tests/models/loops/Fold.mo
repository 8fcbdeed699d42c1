model Fold "A Schmitt trigger without events switches only where its branch ends"
  Real x(start = 0, fixed = true), y(start = 1);
equation
  y = noEvent(max(-1, min(1, 1e4*(0.5*y - x))));
  der(x) = 4*(y - x);
  annotation(experiment(StopTime = 0.6));
end Fold;
//~ x(0.17) = 0.493383 +- 1e-4
//~ x(0.3) = -0.096417 +- 2e-3
//~ y(0.3) = -1 +- 1e-9
//~ y(0.5) = 1 +- 1e-9
