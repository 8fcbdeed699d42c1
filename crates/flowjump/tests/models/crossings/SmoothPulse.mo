model SmoothPulse "A system at rest meets a pulse that triggers no event"
  Real x(start = 0, fixed = true);
equation
  der(x) = exp(-((time - 0.7)/0.01)^2);
  //~ x(1) = 0.0177245 +- 1e-5
end SmoothPulse;
