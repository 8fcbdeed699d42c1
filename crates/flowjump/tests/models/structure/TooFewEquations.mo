model TooFewEquations
  Real x, y;
equation
  x + y = time;
  //~ error: 1 equation too few
end TooFewEquations;
