model DefaultClock
  Integer count(start = 0) = previous(count) + 1; //~ warning: they tick once a second
  annotation(experiment(StopTime = 3));
end DefaultClock;
//~ count(2.5) = 3 +- 0
