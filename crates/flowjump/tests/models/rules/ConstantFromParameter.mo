model ConstantFromParameter
  parameter Real p = 1;
  constant Real c = 2 * p; //~ error: the value of `c` must be a constant expression
end ConstantFromParameter;
