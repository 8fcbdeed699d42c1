model FaintUnknown "An unknown whose usual increment is lost in the rounding of the residuals"
  Real x, y;
equation
  1e-11*x + 1e-33*x^3 + y^3 + y = 4;
  1e-11*x + 1e-33*x^3 - y^3 - y = 0;
  //~ x(1) = 1e11 +- 1e3
  //~ y(1) = 1 +- 1e-9
end FaintUnknown;
