model MisspeltLiteral
  type Gear = enumeration(low, high);
  Gear gear = Gear.hihg; //~ error: did you mean `high`?
end MisspeltLiteral;
