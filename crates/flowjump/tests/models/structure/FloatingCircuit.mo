model FloatingCircuit "Two inductors carry one current, which shows only in the sum of the nodes between them"
  Real first(start = 0, fixed = true), second, upper, lower, a, b;
equation
  der(first) = 1 - upper;
  der(second) = lower;
  upper - lower = 3*a;
  upper - lower = 6*b;
  first = a + b;
  a + b = second;
end FloatingCircuit;
//~ first(1) = 0.316060 +- 1e-5
//~ lower(1) = 0.183940 +- 1e-5
