model BranchNotTaken "What would fail does no harm in a branch that is never taken"
  function positive
    input Real x;
    output Real y;
  algorithm
    assert(x > 0, "not positive");
    y := x;
  end positive;
  parameter Real zero = 0;
  Real a = if time > 5 then 1/zero else 1;
  Real b = if time > 5 then positive(-1) else 2;
  Real c = if time > 0.5 then positive(time - 0.25) else 3;
  //~ a(1) = 1 +- 0
  //~ b(1) = 2 +- 0
  //~ c(0) = 3 +- 0
  //~ c(1) = 0.75 +- 1e-12
end BranchNotTaken;
