model Transport "3.3"
  Real a, b;
equation
  (a, b) = spatialDistribution(1, 0, time, true, {0, 1}, {0, 0}); //~ unsupported: spatialDistribution
end Transport;
