model Homotopy "The simplified equation picks the root"
  Real x(start = 1);
equation
  0 = homotopy(4 - x^2, x + 3);
  //~ x(0) = -2 +- 1e-9
end Homotopy;
