model AssertOnPeriodicClock
  Real now = sample(time, Clock(1, 4));
equation
  assert(now < 0.6, "too late"); //~ failure: at time 0.75: too late
end AssertOnPeriodicClock;
