model Powers "3.6"
  Real zero = 0 * time, minusTwo = zero - 2;
  Integer three = 3;
  Real a = zero ^ 0, b = minusTwo ^ three, c = zero ^ 1.5, d = minusTwo ^ 2.0;
equation
  assert(a == 1 and b == -8 and c == 0 and d == 4, "powers");
end Powers;
