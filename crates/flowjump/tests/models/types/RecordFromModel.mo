model RecordFromModel
  record Reading
    Real x;
  end Reading;
  model Sensor
    Real other = 1;
    Real x = 2;
  end Sensor;
  Sensor sensors[2](x = {3, 4});
  Reading readings[2] = Reading(sensors); //~ readings[2].x(0) = 4
end RecordFromModel;
