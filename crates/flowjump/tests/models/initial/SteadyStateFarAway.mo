model SteadyStateFarAway "Beyond a plateau, where no search from the start values gets, but the dynamics do"
  Real x(start = 0), y(start = 0);
initial equation
  der(x) = 0;
  der(y) = 0;
equation
  der(x) = 1 - 2*max(0, x - 1000)^2 - max(0, y - 1000)^2;
  der(y) = 1 - max(0, x - 1000)^2 - 2*max(0, y - 1000)^2;
  //~ x(0) = 1000.57735027 +- 1e-6
end SteadyStateFarAway;
