model NoModeInAnyInstant "From time 1 on, each value of `on` asks for the other"
  Real s;
  Boolean on(start = false, fixed = true);
equation
  on = s > 1; //~ failure: agree with the equations at time 1
  s = if on then 0 else time;
  annotation(experiment(StopTime = 2));
end NoModeInAnyInstant;
