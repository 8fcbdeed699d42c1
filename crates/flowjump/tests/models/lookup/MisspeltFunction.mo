model MisspeltFunction
  Real x = sqtr(time); //~ error: did you mean `sqrt`?
end MisspeltFunction;
