model IntegerFromQuotient
  Integer n;
equation
  2 * n = 3; //~ error: cannot be solved for `n`
end IntegerFromQuotient;
