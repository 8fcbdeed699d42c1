model FunctionWithEquation
  function f
    output Real y;
  equation //~ error: a function cannot have equations
    y = 1;
  end f;
  Real y = f();
end FunctionWithEquation;
