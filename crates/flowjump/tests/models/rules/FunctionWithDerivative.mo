model FunctionWithDerivative
  function f
    input Real x;
    output Real y = der(x); //~ error: cannot be used in a function
  end f;
  Real y = f(time);
end FunctionWithDerivative;
