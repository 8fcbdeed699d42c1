model WrongInBothModes "For a while, an error as of rounding leaves the signal beyond its band on the wrong side in either mode"
  Real s = (if time < 0.5 then 1 elseif time < 0.75 then 0 else -1) + (if off then 1e-8 else -1e-8)*exp(time);
  Boolean off = s < 0;
  annotation(experiment(Tolerance = 1e-9));
end WrongInBothModes;
//~ off(0.4) = 0
//~ off(0.8) = 1
