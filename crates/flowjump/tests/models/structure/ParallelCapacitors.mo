model ParallelCapacitors
  Real v1(start = 1, fixed = true), v2, i1, i2;
equation
  der(v1) = i1;
  3*der(v2) = i2;
  v2 = v1 + 0.5;
  i1 + i2 = -4*v1;
  //~ v1(1) = 0.367879441 +- 1e-5
  //~ i2(1) = -1.103638324 +- 1e-4
end ParallelCapacitors;
