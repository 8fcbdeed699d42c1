model DelayedSteps "A short delay of a discrete value does not hold back the steps"
  discrete Real count(start = 0, fixed = true);
  Real area(start = 0, fixed = true);
equation
  when sample(100, 200) then
    count = pre(count) + 1;
  end when;
  der(area) = delay(count, 0.001);
  annotation(experiment(StopTime = 400));
end DelayedSteps;
//~ area(400) = 399.998 +- 1e-6
