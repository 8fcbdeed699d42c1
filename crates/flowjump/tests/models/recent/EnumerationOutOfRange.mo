model EnumerationOutOfRange
  type Gear = enumeration(low, high);
  Gear gear = Gear(1 + integer(2.5 * time)); //~ failure: at time 0.8
end EnumerationOutOfRange;
