model GuessBesideOtherRoot "A longer piece puts the guess right on the root after next"
  Real x(start = 4.724);
  Real c(start = 0, fixed = true);
  Real q(start = 0, fixed = true);
  Real offset = x - c;
equation
  ((x - c)/4.994)^3 = (x - c)/4.994;
  der(c) = 314.1*3.509*cos(3.509*time);
  der(q) = 0;
  //~ offset(2.182) = 4.994 +- 1e-4
  annotation(experiment(StopTime = 2.182, Interval = 0.2182));
end GuessBesideOtherRoot;
