model SolverMethods "Two steps of 0.5 on der(x) = -x"
  model Decay
    parameter String method;
    Real x(start = 1, fixed = true);
  equation
    der(x) = -x + sample(0, Clock(Clock(1, 2), solverMethod = method));
  end Decay;
  Decay euler(method = "ExplicitEuler"), midpoint(method = "ExplicitMidPoint2"), kutta(method = "ExplicitRungeKutta4");
  Decay implicit(method = "ImplicitEuler"), trapezoid(method = "ImplicitTrapezoid");
  annotation(experiment(StopTime = 1.2));
end SolverMethods;
//~ euler.x(0.2) = 1 +- 0
//~ euler.x(1.1) = 0.25 +- 1e-12
//~ midpoint.x(1.1) = 0.390625 +- 1e-12
//~ kutta.x(1.1) = 0.368170844 +- 1e-9
//~ implicit.x(1.1) = 0.444444444 +- 1e-9
//~ trapezoid.x(1.1) = 0.36 +- 1e-12
