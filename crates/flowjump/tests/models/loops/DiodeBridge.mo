model DiodeBridge "Four ideal diodes, which switch together"
  Real source = sin(6.283185307179586*time + 0.1), plus, minus, load;
  Real s[4], v[4], i[4];
  Boolean off[4](each start = true);
equation
  for k in 1:4 loop
    off[k] = s[k] < 0;
    v[k] = s[k]*(if off[k] then 1 else 1e-6);
    i[k] = s[k]*(if off[k] then 1e-6 else 1);
  end for;
  v = {source - plus, -plus, minus - source, minus};
  load = plus - minus;
  i[1] + i[2] = load;
  i[3] + i[4] = load;
  assert(abs(load - abs(source)) < 1e-4, "the bridge does not rectify");
end DiodeBridge;
