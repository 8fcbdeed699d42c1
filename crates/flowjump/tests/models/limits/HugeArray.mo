model HugeArray
  Real x[1000000000]; //~ error: the array `x` is too large
end HugeArray;
