model VaryingRational "Ticks at 0, 0.2, 0.5 and 0.9"
  Integer n(start = 1);
  Real at, width;
equation
  when Clock(n, 10) then
    n = previous(n) + 1;
    at = sample(time);
    width = interval();
  end when;
end VaryingRational;
//~ at(0.45) = 0.2 +- 1e-12
//~ at(0.85) = 0.5 +- 1e-12
//~ width(0.95) = 0.4 +- 1e-12
