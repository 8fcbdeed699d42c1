model TwoReinitsAtOnce
  Real x;
equation
  der(x) = 1;
  when x > 0.5 then
    reinit(x, 0);
    reinit(x, 0.1); //~ error: two `reinit` at one event
  end when;
end TwoReinitsAtOnce;
