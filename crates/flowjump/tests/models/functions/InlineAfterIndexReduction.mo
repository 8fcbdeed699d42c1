model InlineAfterIndexReduction "A signal that comes with its derivative drives a capacity"
  function first
    input Real u[2];
    input Real dummy;
    output Real y;
  algorithm
    y := u[1];
    annotation(derivative(noDerivative = u) = second, InlineAfterIndexReduction = true);
  end first;

  function second
    input Real u[2];
    input Real dummy;
    input Real rate;
    output Real y;
  algorithm
    y := u[2];
  end second;

  Real x(start = 0, fixed = true), y;
equation
  y = first({x, der(x)}, time);
  der(x) = 1 - 3*der(y);
  //~ y(1) = 0.25 +- 1e-9
end InlineAfterIndexReduction;
