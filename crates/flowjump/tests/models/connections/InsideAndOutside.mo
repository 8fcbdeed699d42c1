model InsideAndOutside
  connector Pin
    Real v;
    flow Real i;
  end Pin;
  model Resistor
    Pin p, n;
  equation
    p.i + n.i = 0;
    p.v - n.v = 2 * p.i;
  end Resistor;
  model Parallel
    Pin p, n;
    Resistor r[2];
  equation
    for k in 1:2 loop
      connect(p, r[k].p);
      connect(n, r[k].n);
    end for;
  end Parallel;
  model Rail
    parameter Real v;
    Pin p(v = v);
  end Rail;
  Rail high(v = 6), low(v = 0), loose(v = 1);
  Parallel load;
equation
  connect(high.p, load.p);
  connect(load.n, low.p);
  //~ load.p.i(0) = 6
  //~ high.p.i(0) = -6
  //~ loose.p.i(0) = 0
end InsideAndOutside;
