model FunctionAssignsInput
  function f
    input Real x[2];
    output Real y = 1;
  algorithm
    x[1] := 0; //~ error: the input `x` cannot be assigned
  end f;
  Real y = f({time, 1});
end FunctionAssignsInput;
