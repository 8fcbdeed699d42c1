model Roundings
  Real x = 3*sin(time) - 1.5;
  Integer down = integer(x), scheduled = integer(10*time);
  Real up = ceil(x), inward = div(x, 1), falling = ceil(2 - 4*time);
  Integer changes(start = 0, fixed = true);
equation
  when change(scheduled) then
    changes = pre(changes) + 1;
    assert(abs(10*time - changes) < 1e-14, "a scheduled rounding is late");
  end when;
  //~ down(0.1) = -2
  //~ up(0.1) = -1
  //~ inward(0.1) = -1
  //~ down(0.6) = 0
  //~ up(0.6) = 1
  //~ inward(0.4) = 0
  //~ falling(0.6) = 0
  //~ changes(0.95) = 9
end Roundings;
