model DelayThatVaries
  Real y = delay(time, time / 2); //~ error: a delay time with no maximum
end DelayThatVaries;
