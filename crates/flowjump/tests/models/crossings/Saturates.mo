model Saturates "A signal that comes to rest exactly on its threshold"
  Real x = noEvent(min(1, 2*sin(time)));
  discrete Real reached(start = -1, fixed = true);
equation
  when x >= 1 then
    reached = time;
  end when;
  //~ reached(1) = 0.523598775598 +- 1e-9
end Saturates;
