model ConstantWithoutValue
  constant Real c; //~ error: the constant `c` has no value
end ConstantWithoutValue;
