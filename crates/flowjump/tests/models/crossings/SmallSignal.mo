model SmallSignal "The threshold tells the scale of a signal that has no nominal value"
  Real current = 2e-12*sin(time);
  discrete Real reached(start = -1, fixed = true);
equation
  when current > 1e-12 then
    reached = time;
  end when;
  //~ reached(1) = 0.5236 +- 1e-3
end SmallSignal;
