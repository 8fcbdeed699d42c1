model EventsInFunction "3.3: GenerateEvents"
  function isHigh
    input Real x;
    output Boolean high;
  algorithm
    high := x > 0.3125;
    annotation(GenerateEvents = true);
  end isHigh;
  Boolean high = isHigh(time * time);
  discrete Real at(start = 0, fixed = true);
equation
  when high then
    at = time * time;
  end when;
  //~ at(1) = 0.3125 +- 1e-5
end EventsInFunction;
