model Tank "A tank that drains through an outlet, and is filled from outside"
  parameter Real area(unit = "m2") = 1 "Cross-section";
  parameter Real outlet(unit = "m2/s") = 0.5 "Outflow per metre of level";
  parameter Real limit(unit = "m") = 1.5 "The level that raises the alarm";
  input Real inflow(unit = "m3/s", start = 1) "Holds its start value unless something sets it";
  Real level(unit = "m", start = 0, fixed = true) "Height of the water";
  Integer alarms(start = 0, fixed = true) "How often the level has passed the limit";
equation
  area*der(level) = inflow - outlet*level;
  when level > limit then
    alarms = pre(alarms) + 1;
  end when;
  annotation(experiment(StopTime = 10));
end Tank;
