model BouncingBall "A ball that loses speed at each bounce"
  parameter Real g(unit = "m/s2") = 9.81 "Gravity";
  parameter Real e = 0.8 "Share of the speed that a bounce keeps";
  Real h(unit = "m", start = 1, fixed = true) "Height";
  Real v(unit = "m/s", start = 0, fixed = true) "Velocity";
  Integer bounces(start = 0, fixed = true) "Bounces so far";
equation
  der(h) = v;
  der(v) = -g;
  // The relation is all it takes: the moment at which h crosses zero is found for you.
  when h < 0 then
    reinit(v, -e*pre(v));
    bounces = pre(bounces) + 1;
  end when;
  // The bounces pile up at 4.06 s. Run past that, and flowjump says so.
  annotation(experiment(StopTime = 3));
end BouncingBall;
