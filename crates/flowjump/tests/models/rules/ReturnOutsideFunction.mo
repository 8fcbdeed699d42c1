model ReturnOutsideFunction
algorithm
  return; //~ error: only in a function
end ReturnOutsideFunction;
