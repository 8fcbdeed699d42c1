model SetParameterAndStart
  parameter Real rate = 1;
  parameter Real k[2] = {1, 1};
  Real x(start = 1, fixed = true);
equation
  der(x) = -rate*k[1]*k[2]*x;
  //~ options: --set rate=0.25 --set x.start=3 --set k[2]=2
  //~ x(1) = 1.819592 +- 1e-4
  //~ der(x)(0) = -1.5 +- 1e-12
  //~ k[2](1) = 2
end SetParameterAndStart;
