model ReinitInIf
  Real x;
equation
  der(x) = 1;
  if x > 0.5 then
    reinit(x, 0); //~ error: only in a `when` equation
  end if;
end ReinitInIf;
