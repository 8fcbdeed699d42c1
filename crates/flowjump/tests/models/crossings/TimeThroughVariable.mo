model TimeThroughVariable "A relation on time is scheduled, though a variable stands between them"
  Real minutes = time/60;
  discrete Real reached(start = -1, fixed = true);
equation
  when minutes > 0.01 then
    reached = time;
  end when;
  //~ reached(1) = 0.6 +- 1e-15
end TimeThroughVariable;
