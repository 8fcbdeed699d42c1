model SizeAtInitialization
  parameter Integer n(fixed = false);
  Real x[n]; //~ error: it gets its value only at initialization
initial equation
  n = 2;
end SizeAtInitialization;
