model NoMode
  Real x;
equation
  x = if x > 0 then -1 - time else 1 + time; //~ failure: agree with the equations
end NoMode;
