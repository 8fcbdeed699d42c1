model MisspeltModifier
  model Tank
    parameter Real area = 1;
  end Tank;
  Tank tank(aera = 2); //~ error: did you mean `area`?
end MisspeltModifier;
