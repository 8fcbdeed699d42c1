model SizesDiffer
  Real x[3];
equation
  x = {1, 2}; //~ error: the two sides of this equation differ in size
end SizesDiffer;
