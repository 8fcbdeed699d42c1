model SchmittTrigger "Where its branch ends, the output jumps to the far one, past two modes that send each other back"
  Real x(start = 0, fixed = true), y, drive = 1e4*(y - 2*x);
equation
  y = homotopy(if drive > 1 then 1 elseif drive < -1 then -1 else drive, 1);
  der(x) = y;
  assert(abs(x) < 0.499951, "the trigger switches late");
  annotation(experiment(StopTime = 2));
end SchmittTrigger;
//~ x(1) = -0.0001 +- 1e-6
//~ x(2) = 0.0002 +- 1e-6
