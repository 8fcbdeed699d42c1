model LargeAlgorithm "Branches within a loop over a long array"
  parameter Integer n = 2000;
  Real y[n];
  Real total = sum(y);
algorithm
  for i in 1:n loop
    if noEvent(i > n*time) then
      y[i] := 1;
    elseif i > 1 then
      y[i] := 2;
    end if;
  end for;
  //~ options: --var total
  //~ total(0) = 2000 +- 0
  //~ total(0.5) = 2998 +- 0
end LargeAlgorithm;
