model DerivativeOfDiscrete
  Real x, y;
equation
  y = der(x); //~ error: is assigned in a `when`, so it has no derivative
  when time > 0.5 then
    x = 1;
  end when;
end DerivativeOfDiscrete;
