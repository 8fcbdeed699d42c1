model InferredFactor
  Real now = sample(time, Clock(1, 10));
  Real slow = subSample(now) + sample(0, Clock(2, 5));
end InferredFactor;
//~ slow(0.75) = 0.4 +- 1e-12
