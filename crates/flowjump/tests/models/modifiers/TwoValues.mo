model TwoValues
  Real x(start = 1, start = 2) = time; //~ error: `start` is modified twice
end TwoValues;
