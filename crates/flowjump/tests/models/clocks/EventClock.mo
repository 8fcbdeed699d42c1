model EventClock "The condition reads what the tick computes"
  Real x = 4*time;
  Real level(start = 0), width;
  Real second = subSample(level, 2);
equation
  when Clock(x > hold(level) + 0.9, 7) then
    level = sample(x);
    width = interval();
  end when;
end EventClock;
//~ level(0.5) = 1.8 +- 1e-9
//~ width(0.3) = 7 +- 0
//~ width(0.5) = 0.225 +- 1e-9
//~ second(0.5) = 0.9 +- 1e-9
//~ second(0.95) = 2.7 +- 1e-9
