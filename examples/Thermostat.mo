model Thermostat "A room whose heater switches at the two edges of a band"
  parameter Real low(unit = "degC") = 19 "The heater comes on below this";
  parameter Real high(unit = "degC") = 21 "The heater goes off above this";
  parameter Real outside(unit = "degC") = 10 "Temperature outside";
  parameter Real C(unit = "J/K") = 6e4 "Heat capacity of the room";
  parameter Real G(unit = "W/K") = 100 "Conductance of the walls";
  parameter Real P(unit = "W") = 2000 "Power of the heater";
  Real T(unit = "degC", start = 15, fixed = true) "Temperature of the room";
  Boolean heating(start = true, fixed = true) "Whether the heater is on";
  Integer starts(start = 0, fixed = true) "How often the heater came on again";
equation
  C*der(T) = (if heating then P else 0) - G*(T - outside);
  // Inside the band the heater stays as it was: pre(heating) is its value at the instant before.
  heating = T < low or (pre(heating) and T < high);
  // One event leads to the next, at the same time.
  when heating then
    starts = pre(starts) + 1;
  end when;
  annotation(experiment(StopTime = 1800));
end Thermostat;
