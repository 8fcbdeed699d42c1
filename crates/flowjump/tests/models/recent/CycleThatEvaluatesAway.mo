model CycleThatEvaluatesAway "3.4: bindings may form a cycle that a parameter with Evaluate = true cuts"
  parameter Boolean byRadius = true annotation(Evaluate = true);
  parameter Real radius = if byRadius then 2 else diameter / 2;
  parameter Real diameter = if byRadius then 2 * radius else 1;
  Real y = diameter;
  //~ y(0) = 4
end CycleThatEvaluatesAway;
