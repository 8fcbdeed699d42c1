model StartThatVaries
  Real x = time;
  Real y(start = x) = 1; //~ error: the attribute `start` of `y`
end StartThatVaries;
