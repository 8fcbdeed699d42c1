model SubscriptAtRunTime
  Real v[3] = {1, 2, 3};
  Integer i = 1 + integer(4*time);
  Real y = v[i]; //~ failure: outside the range 1:3
end SubscriptAtRunTime;
