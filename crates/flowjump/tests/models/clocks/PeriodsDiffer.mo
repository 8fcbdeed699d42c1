model PeriodsDiffer
  Real a = sample(time, Clock(1, 10));
  Real b = a + subSample(a, 2); //~ error: differ in their period
end PeriodsDiffer;
