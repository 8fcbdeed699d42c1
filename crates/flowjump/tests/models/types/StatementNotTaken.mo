model StatementNotTaken
  parameter Integer n = 0;
  Real x;
algorithm
  if n > 0 then
    x := sum(ones(n - 1));
  else
    x := 5; //~ x(0) = 5
  end if;
end StatementNotTaken;
