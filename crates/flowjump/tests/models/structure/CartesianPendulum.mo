model CartesianPendulum "Swings over the top, so neither coordinate can be the state throughout"
  Real x(start = 0, fixed = true), y(start = -1), vx(start = 7, fixed = true), vy, force;
  Real angle(start = 0, fixed = true), speed(start = 7, fixed = true);
equation
  der(x) = vx;
  der(y) = vy;
  der(vx) = -force*x;
  der(vy) = -force*y - 9.81;
  x^2 + y^2 = 1;
  der(angle) = speed;
  der(speed) = -9.81*sin(angle);
  assert(abs(x - sin(angle)) + abs(y + cos(angle)) < 1e-3, "the two descriptions differ");
  annotation(experiment(StopTime = 4, Tolerance = 1e-8));
end CartesianPendulum;
