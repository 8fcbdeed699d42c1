model LargeRecurrence "Taken as assignments, these would overflow within ten elements"
  parameter Integer n = 1200;
  Real x[n];
equation
  x[1] = 0;
  x[n] = 2;
  for i in 2:n - 1 loop
    x[i + 1] = 3*x[i] - x[i - 1] + x[i]^3 - 2;
  end for;
  //~ options: --var x[600] --interval 1
  //~ x[600](0) = 1 +- 1e-9
end LargeRecurrence;
