model EdgeOfDomain "Relations that guard a root, in a derivative and in a variable that is only recorded"
  Real steep(start = 1, fixed = true), tank(start = 0.04, fixed = true), ramp(start = 1, fixed = true);
  Real onGrid = if ramp > 0 then sqrt(ramp) else -1;
  Real offGrid = if ramp > 0.12345 then sqrt(ramp - 0.12345) else -1;
  Real area(start = 0, fixed = true);
equation
  der(steep) = if steep > 0 then -2*sqrt(steep) - 1 else 0;
  der(tank) = if tank > 0 then -sqrt(tank) else 0;
  der(ramp) = -2;
  der(area) = if cos(2*time) > 0 then sqrt(cos(2*time))^2 else 0;
  //~ steep(1) = 0 +- 1e-8
  //~ tank(1) = 0 +- 1e-8
  //~ onGrid(1) = -1
  //~ offGrid(1) = -1
  //~ area(1) = 0.5 +- 1e-5
end EdgeOfDomain;
