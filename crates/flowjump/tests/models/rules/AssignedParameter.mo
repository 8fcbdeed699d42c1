model AssignedParameter
  parameter Real p = 1;
algorithm
  p := 2; //~ error: the target of an assignment must be a variable
end AssignedParameter;
