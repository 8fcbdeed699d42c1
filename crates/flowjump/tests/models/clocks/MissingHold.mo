model MissingHold
  Real x(start = 1, fixed = true);
  Real u = -sample(x, Clock(1, 10)); //~ error: clocked and continuous-time variables meet
equation
  der(x) = u;
end MissingHold;
