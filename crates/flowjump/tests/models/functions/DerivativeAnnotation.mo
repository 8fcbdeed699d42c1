model DerivativeAnnotation "The annotations differ from the true derivatives, which shows that they are used"
  function f
    input Real x;
    input Real k;
    output Real y;
  algorithm
    y := k*sin(x);
    annotation(derivative(zeroDerivative = k) = df);
  end f;
  function df
    input Real x;
    input Real k;
    input Real dx;
    output Real dy;
  algorithm
    dy := 10*k*dx;
    annotation(derivative(order = 2, zeroDerivative = k) = ddf);
  end df;
  function ddf
    input Real x;
    input Real k;
    input Real dx;
    input Real ddx;
    output Real ddy;
  algorithm
    ddy := 100*k*ddx;
  end ddf;
  Real x = time^2;
  Real a = f(x, 2);
  Real da = der(a);
  Real dda = der(da);
  Real b = f(x, time) "The annotation does not apply";
  Real db = der(b);
  //~ da(1) = 40 +- 1e-9
  //~ dda(1) = 400 +- 1e-9
  //~ db(1) = 1.922075596544176 +- 1e-9
end DerivativeAnnotation;
