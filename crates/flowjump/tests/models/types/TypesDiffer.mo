model TypesDiffer
  Integer n = 1.5; //~ error: expected Integer, but found Real
end TypesDiffer;
