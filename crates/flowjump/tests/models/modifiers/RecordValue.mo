model RecordValue
  record Data
    Real a = 1;
    Real b[:] = {a, 2*a};
    final Integer n = size(b, 1);
  end Data;
  parameter Data first(a = 3);
  parameter Data second = Data(b = {4, 5, 6});
  parameter Data third(a = 9) = first;
  Real x[second.n] = second.b; //~ x[3](0) = 6
  Real y = third.a + third.b[2]; //~ y(0) = 9
end RecordValue;
