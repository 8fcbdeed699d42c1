model NoSolution
  Real x(start = 1);
equation
  x^2 + exp(x) = -1 - time; //~ failure: `x`
end NoSolution;
