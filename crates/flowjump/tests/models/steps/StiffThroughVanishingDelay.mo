model StiffThroughVanishingDelay "Steps read beyond the history, which then changes under the next step's first rate"
  Real x(start = 0, fixed = true);
  Real lag = 0.3931*cos(0.7403*time)^2;
equation
  der(x) = 0.9832*cos(0.9832*time)
    - 141.5*(x - sin(0.9832*time) + 0.5*(delay(x, lag, 1) - sin(0.9832*max(0, time - lag))));
  //~ options: --solver rosenbrock
  //~ x(6.4) = 0.00929455899 +- 1e-5
  annotation(experiment(StopTime = 10, Interval = 0.4));
end StiffThroughVanishingDelay;
