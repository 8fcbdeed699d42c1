model MisspeltVariable
  Real level(start = 1, fixed = true);
equation
  der(level) = -levle; //~ error: did you mean `level`?
end MisspeltVariable;
