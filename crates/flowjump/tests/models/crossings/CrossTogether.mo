model CrossTogether "Signals that leave their thresholds together make one event, though their bands end apart"
  Real x(start = 0, fixed = true, nominal = 1);
  Real y(start = 0, fixed = true, nominal = 1);
  Boolean first = x > 0;
  Boolean second = y > 0;
  Integer apart(start = 0, fixed = true);
equation
  der(x) = if time < 0.5 then 0 else time - 0.5;
  der(y) = 0.1*der(x);
  when first <> second then
    apart = pre(apart) + 1;
  end when;
  //~ second(1) = 1
  //~ apart(1) = 0
end CrossTogether;
