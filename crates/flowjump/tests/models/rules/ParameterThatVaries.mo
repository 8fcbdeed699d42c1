model ParameterThatVaries
  parameter Real p = sin(time); //~ error: the value of `p` must be a parameter expression
end ParameterThatVaries;
