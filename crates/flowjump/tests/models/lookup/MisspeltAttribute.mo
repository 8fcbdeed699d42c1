model MisspeltAttribute
  Real x(strat = 1) = time; //~ error: did you mean `start`?
end MisspeltAttribute;
