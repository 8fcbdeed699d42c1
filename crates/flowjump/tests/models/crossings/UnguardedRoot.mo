model UnguardedRoot "An event nearby does not hide a value outside the domain"
  Real x(start = 1, fixed = true);
  Boolean positive = x > 0;
equation
  der(x) = -2*sqrt(x) - 1; //~ failure: sqrt of
end UnguardedRoot;
