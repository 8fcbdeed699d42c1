model Conversions
  Real now = sample(time, Clock(1, 10));
  Real slow = subSample(now, 3);
  Real fast = superSample(now, 4) + 10*sample(time);
  Real late(start = -1) = shiftSample(now, 3, 2);
  Real back = backSample(late, 1, 1);
  Real latest = noClock(slow) + sample(0, superSample(Clock(1, 2), 1));
end Conversions;
//~ slow(0.55) = 0.3 +- 1e-12
//~ fast(0.16) = 1.6 +- 1e-12
//~ late(0.14) = -1 +- 0
//~ late(0.16) = 0.1 +- 1e-12
//~ back(0.06) = -1 +- 0
//~ back(0.26) = 0.2 +- 1e-12
//~ latest(0.7) = 0.3 +- 1e-12
