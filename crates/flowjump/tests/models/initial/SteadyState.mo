model SteadyState
  parameter Real gain(fixed = false, start = 1);
  Real x;
initial equation
  der(x) = 0;
  x = 2;
equation
  der(x) = gain^3 - 4*x;
  //~ x(1) = 2 +- 1e-9
end SteadyState;
