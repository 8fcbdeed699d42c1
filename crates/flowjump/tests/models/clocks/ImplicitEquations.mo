model ImplicitEquations "A nonlinear loop and an array on a clock"
  Real x(start = 1), y, line[3](each start = 0);
equation
  x^3 + y = sample(10 + 40*time, Clock(1, 2));
  x = y;
  line = cat(1, {x}, previous(line[1:2]));
end ImplicitEquations;
//~ line[1](0.7) = 3 +- 1e-9
//~ line[2](0.7) = 2 +- 1e-9
//~ line[3](0.7) = 0 +- 0
