model MisspeltElement
  model Tank
    Real level = 1;
  end Tank;
  Tank tank;
  Real x = tank.Level; //~ error: did you mean `level`?
end MisspeltElement;
