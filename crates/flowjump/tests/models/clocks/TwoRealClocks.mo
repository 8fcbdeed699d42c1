model TwoRealClocks
  Real a = sample(time, Clock(0.1)) + sample(time, Clock(0.1)); //~ error: two clocks drive equations
end TwoRealClocks;
