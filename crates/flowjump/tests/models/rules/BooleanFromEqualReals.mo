model BooleanFromEqualReals
  Boolean now = time == 0.5; //~ error: must be a discrete-time expression
end BooleanFromEqualReals;
