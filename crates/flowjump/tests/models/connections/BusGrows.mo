model BusGrows
  expandable connector Bus
  end Bus;
  connector In = input Real;
  connector Out = output Real;
  model Sensor
    Bus bus;
  protected
    Out y = 2 * time;
  equation
    connect(y, bus.engine_speed);
  end Sensor;
  model Display
    In u;
  end Display;
  Sensor sensor;
  Display display;
  Bus bus;
equation
  connect(sensor.bus, bus);
  connect(bus.engine_speed, display.u);
  //~ display.u(1) = 2
end BusGrows;
