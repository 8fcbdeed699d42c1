model NoSolverMethod
  Real x(start = 1, fixed = true);
equation
  der(x) = sample(time, Clock(1, 10));
end NoSolverMethod;
//~ error: the derivative of `x` is used on a clock that has no solver method
