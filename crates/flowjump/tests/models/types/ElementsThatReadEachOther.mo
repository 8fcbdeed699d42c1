model ElementsThatReadEachOther
  parameter Integer offsets[3] = {1, offsets[1] + 1, offsets[2] + 2};
  Real x[offsets[3]] = {1, 2, 3, 4}; //~ x[4](0) = 4
end ElementsThatReadEachOther;
