model WhenInLoopOfAlgorithm
  Integer n[2];
algorithm
  for i in 1:2 loop
    when time > i then //~ error: cannot stand in a loop
      n[i] := 1;
    end when;
  end for;
end WhenInLoopOfAlgorithm;
