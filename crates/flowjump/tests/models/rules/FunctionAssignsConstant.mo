model FunctionAssignsConstant
  function f
    output Real y = 1;
  protected
    constant Real c = 1;
  algorithm
    c := 2; //~ error: the constant `c` cannot be assigned
  end f;
  Real y = f();
end FunctionAssignsConstant;
