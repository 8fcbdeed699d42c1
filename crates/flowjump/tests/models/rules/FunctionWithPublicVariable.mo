model FunctionWithPublicVariable
  function f
    output Real y = z;
    Real z = 1; //~ error: must be an input or an output
  end f;
  Real y = f();
end FunctionWithPublicVariable;
