model InversePlant "The input with which a lag follows a filtered step: force = y + 2*der(y) = 2 - y"
  Real filtered(start = 0, fixed = true), y, force;
equation
  der(filtered) = sample(1, Clock(Clock(1, 2), solverMethod = "ExplicitEuler")) - filtered;
  y = filtered;
  2*der(y) = force - y;
end InversePlant;
//~ force(0.2) = 2 +- 1e-12
//~ force(0.7) = 1.5 +- 1e-12
