model GrowingArray "Sizes that depend on the run are left to the evaluator"
  function sumOfPositive
    input Real v[:];
    output Real y;
    output Integer count;
  protected
    Real kept[:];
  algorithm
    for x in v loop
      if x > 0 then
        kept := cat(1, kept, {x});
      end if;
    end for;
    y := sum(kept);
    count := size(kept, 1);
  end sumOfPositive;
  Real y = sumOfPositive({1, time - 0.5, -1, 2});
  //~ y(0.25) = 3 +- 1e-12
  //~ y(1) = 3.5 +- 1e-12
end GrowingArray;
