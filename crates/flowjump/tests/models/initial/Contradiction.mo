model Contradiction
  Real x(start = 1, fixed = true);
initial equation
  x = 2;
equation
  der(x) = -x;
  //~ failure: more initial conditions than it can meet
end Contradiction;
