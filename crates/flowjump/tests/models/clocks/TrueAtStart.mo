model TrueAtStart "A condition has risen at the start if its start value is false"
  Boolean rises = time < 2, stays(start = true) = time < 3;
  Real risen(start = 0) = sample(time + 1, Clock(rises));
  Real stayed(start = 0) = sample(time + 1, Clock(stays));
end TrueAtStart;
//~ risen(0.5) = 1 +- 0
//~ stayed(0.5) = 0 +- 0
