model RemovedValue
  model Part
    Real x = 1;
  end Part;
  extends Part(x = break);
equation
  x = 2; //~ x(0) = 2
end RemovedValue;
