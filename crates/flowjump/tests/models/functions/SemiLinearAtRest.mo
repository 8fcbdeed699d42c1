model SemiLinearAtRest "The slope between two of them is the one upstream, also while nothing flows"
  Real m = if time < 0.3 then 0 elseif time < 0.6 then 1 else -2;
  Real H, back, middle, other;
  Real none = 0, nothing = 0, copy;
equation
  back = -m;
  H = semiLinear(m, 10 + time, middle);
  other = semiLinear(back, 20, middle);
  H + other = 0;
  nothing = semiLinear(none, copy, 3*time);
  //~ middle(0.1) = 10.1 +- 1e-12
  //~ H(0.5) = 10.5 +- 1e-12
  //~ middle(1) = 20 +- 0
  //~ H(1) = -40 +- 0
  //~ copy(1) = 3 +- 0
end SemiLinearAtRest;
