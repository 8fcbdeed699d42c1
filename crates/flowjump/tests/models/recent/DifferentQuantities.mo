model DifferentQuantities "3.4: connected variables have one quantity"
  connector Pin
    Real e(quantity = "Voltage");
    flow Real f;
  end Pin;
  connector Port
    Real e(quantity = "Pressure");
    flow Real f;
  end Port;
  model Parts
    Pin pin(e = 1);
    Port port(f = 1);
  end Parts;
  Parts parts;
equation
  connect(parts.pin, parts.port); //~ warning: has the quantity "Voltage"
  //~ parts.port.e(0) = 1
end DifferentQuantities;
