model SecondDerivativeWithoutOrder "Its inputs tell that `bend` is a second derivative"
  function wave
    input Real x;
    output Real y = sin(x);
    annotation(derivative = slope);
  end wave;

  function slope
    input Real x, dx;
    output Real y = cos(x)*dx;
    annotation(derivative = bend);
  end slope;

  function bend
    input Real x, dx, ddx;
    output Real y = cos(x)*ddx - sin(x)*dx^2;
  end bend;

  Real s = wave(2*time), v = der(s), a = der(v);
  //~ a(0.5) = -3.365883939231586 +- 1e-12
end SecondDerivativeWithoutOrder;
