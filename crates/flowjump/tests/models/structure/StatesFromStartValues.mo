model StatesFromStartValues "At these start values, only `y` and `vy` can determine the others"
  Real x(start = 1), y(start = 0), vx, vy, force;
equation
  der(x) = vx;
  der(y) = vy;
  der(vx) = -force*x;
  der(vy) = -force*y - 9.81;
  x^2 + y^2 = 1;
  //~ warning: no initial equation determines `y`, `vy`
  //~ x(1) = -0.98629 +- 1e-4
end StatesFromStartValues;
