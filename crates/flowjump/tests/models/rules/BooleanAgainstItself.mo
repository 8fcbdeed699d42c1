model BooleanAgainstItself
  Boolean b;
equation
  b = not b;
  //~ failure: `b`
end BooleanAgainstItself;
