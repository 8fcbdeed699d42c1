model CostlyCallsRemembered "Some 10^14 calls, of which fewer than a hundred differ"
  function paths
    input Real x;
    output Real y;
  algorithm
    y := if x < 2 then 1 else paths(x - 1) + paths(x - 2);
  end paths;

  Real y = paths(70 + floor(time));
  //~ y(0.5) = 308061521170129 +- 0
end CostlyCallsRemembered;
