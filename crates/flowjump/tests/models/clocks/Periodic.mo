model Periodic "A rational clock counts, and samples the left limit"
  Real step = if time < 0.5 then 0 else 1;
  Real seen = sample(step, Clock(1, 4));
  Integer count(start = 0);
  Real width, first;
equation
  when Clock(1, 10) then
    count = previous(count) + 1;
    width = interval();
    first = if firstTick() then 1 else 0;
  end when;
end Periodic;
//~ count(0.05) = 1 +- 0
//~ count(0.95) = 10 +- 0
//~ width(0.05) = 0.1 +- 1e-15
//~ first(0.05) = 1 +- 0
//~ first(0.15) = 0 +- 0
//~ seen(0.6) = 0 +- 0
//~ seen(0.8) = 1 +- 0
