model BetweenEvents
  Real a = sample(time, Clock(time > 0.5));
  Real b = superSample(a, 2); //~ error: between the ticks of an event clock
end BetweenEvents;
