model HomotopyPicksMode "A latch with three solutions, which is linear in each mode"
  Real y;
equation
  y = homotopy(if 10*y > 1 then 1 elseif 10*y < -1 then -1 else 10*y, -1);
end HomotopyPicksMode;
//~ y(0.5) = -1 +- 0
