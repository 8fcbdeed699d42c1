model SizeNeedsItself
  parameter Integer n = size(x, 1);
  Real x[n]; //~ error: depends on itself
end SizeNeedsItself;
