model WhenWithExpressionOnLeft
  Real x;
equation
  when time > 0.5 then
    x + 1 = 3; //~ error: must be a variable
  end when;
end WhenWithExpressionOnLeft;
