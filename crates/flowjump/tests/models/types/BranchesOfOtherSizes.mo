model BranchesOfOtherSizes
  model Part
    Real x = 4;
  end Part;
  parameter Boolean isLong = true;
  parameter Integer n = 0;
  Part parts[n];
  Real v[:] = if isLong then {1, 2, 3} else {1}; //~ v[3](0) = 3
  Real first = if n > 0 then parts[1].x else -1; //~ first(0) = -1
  Real total = sum(parts.x) + 1; //~ total(0) = 1
end BranchesOfOtherSizes;
