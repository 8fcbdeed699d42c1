model BeforeTheStart
  Real a = sample(time, Clock(1, 10));
  Real b = backSample(a, 1, 2); //~ error: would tick before its base clock begins
end BeforeTheStart;
