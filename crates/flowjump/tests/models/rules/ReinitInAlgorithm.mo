model ReinitInAlgorithm
  Real x;
equation
  der(x) = 1;
algorithm
  when x > 0.5 then
    reinit(x, 0); //~ error: only in a `when` equation
  end when;
end ReinitInAlgorithm;
