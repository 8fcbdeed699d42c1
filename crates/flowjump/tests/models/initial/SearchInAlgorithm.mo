model SearchInAlgorithm "A search keeps the value on entry if it finds nothing, and that value is `pre` of its result"
  parameter Real edges[:] = {-2, -1, 1, 2};
  Integer cell, doubled;
  discrete Real low;
initial algorithm
  for i in 2:size(edges, 1) loop
    if time < edges[i] and time >= edges[i - 1] then
      cell := i - 1;
      low := edges[i - 1];
    end if;
  end for;
  doubled := 2*cell;
equation
  when sample(0.75, 1) then
    cell = pre(cell) + 1;
    doubled = pre(doubled) + 2;
    low = edges[cell];
  end when;
  //~ cell(0.5) = 2
  //~ low(0.5) = -1
  //~ doubled(1) = 6
end SearchInAlgorithm;
