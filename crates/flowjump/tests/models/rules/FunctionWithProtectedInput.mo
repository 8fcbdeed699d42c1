model FunctionWithProtectedInput
  function f
    output Real y = 1;
  protected
    input Real x; //~ error: cannot be protected
  end f;
  Real y = f();
end FunctionWithProtectedInput;
