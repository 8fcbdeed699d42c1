model DerivativeRules "Each rule against a central difference"
  function all
    input Real x;
    output Real y[:] = {sqrt(x), sin(x), cos(x), tan(x), asin(x), acos(x), atan(x), sinh(x), cosh(x), tanh(x), exp(x),
      log(x), log10(x), abs(-x), x^2.5, 2^x, x^x, 1/x, atan2(x, 1 - x), min(x, 2*x), max(x, 2*x)};
  algorithm
  end all;
  Real x = 0.2 + 0.5*time;
  Real y[21] = all(x);
  Real error = max(abs(der(y) - 0.5*(all(x + 1e-6) - all(x - 1e-6))/2e-6));
equation
  assert(error < 1e-7, "a derivative is wrong by " + String(error));
end DerivativeRules;
