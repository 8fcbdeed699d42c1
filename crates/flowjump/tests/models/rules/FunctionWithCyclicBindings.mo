model FunctionWithCyclicBindings
  function f
    output Real y = a;
  protected
    Real a = b, b = a; //~ error: depends on itself
  end f;
  Real y = f();
end FunctionWithCyclicBindings;
