model PartialDerivative
  function f
    input Real x;
    input Real y;
    output Real z;
  algorithm
    z := x^3*y^2;
  end f;
  function fxy = der(f, x, y);
  Real a = fxy(time, 2);
  Real b = fxy(2, 3);
  //~ a(0.5) = 3 +- 1e-12
  //~ b(0) = 72 +- 1e-12
end PartialDerivative;
