model SampleThatVaries
  Boolean tick = sample(0, 1 + time); //~ error: an argument of `sample`
end SampleThatVaries;
