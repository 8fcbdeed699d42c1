model ClosedValves "While both are closed, the pressure between them is free"
  Real opening = max(0, time - 0.5);
  Real p(start = 2), inflow, outflow;
equation
  inflow = opening*(5 - p);
  outflow = 3*opening*(p - 1);
  inflow + 2*outflow = 3*outflow;
  //~ inflow(0.25) = 0 +- 0
  //~ p(0.25) = 2 +- 0
  //~ inflow(1) = 1.5 +- 1e-12
end ClosedValves;
