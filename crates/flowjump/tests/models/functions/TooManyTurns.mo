model TooManyTurns
  Real z = time;
equation
  for i in 1:2000000000 loop //~ error: too large to expand
    assert(z < i + 5, "late");
  end for;
end TooManyTurns;
