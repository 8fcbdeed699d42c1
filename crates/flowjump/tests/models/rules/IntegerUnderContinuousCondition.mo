model IntegerUnderContinuousCondition
  Integer n;
algorithm
  if noEvent(time > 0.5) then //~ error: the value of `n` must be a discrete-time
    n := 1;
  end if;
end IntegerUnderContinuousCondition;
