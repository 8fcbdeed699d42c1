model WhenOnContinuousCondition
  Integer n;
equation
  when noEvent(time > 0.5) then //~ error: the condition of a `when` must be a discrete-time
    n = 1;
  end when;
end WhenOnContinuousCondition;
