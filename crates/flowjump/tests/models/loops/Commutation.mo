model Commutation "Three stiff sources feed a load through diodes, whose voltages are lost in rounding as they turn off"
  Real source[3] = {155*sin(314.1592653589793*time - 2.0943951023931953*k) for k in 0:2};
  Real s[3], v[3], i[3], load;
  Boolean off[3](each start = true);
equation
  for k in 1:3 loop
    off[k] = s[k] < 0;
    v[k] = s[k]*(if off[k] then 1 else 1e-5);
    i[k] = s[k]*(if off[k] then 1e-5 else 1);
    v[k] = source[k] - load;
  end for;
  load = 20*sum(i);
  assert(abs(load - max(source)) < 1e-3, "the highest source does not conduct");
  annotation(experiment(StopTime = 0.1));
end Commutation;
