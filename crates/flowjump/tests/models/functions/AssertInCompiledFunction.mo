model AssertInCompiledFunction
  function f
    input Real x;
    output Real y;
  algorithm
    assert(x < 0.5, "x is " + (if x < 0.5 then "small" else "large"));
    y := x;
    annotation(Inline = false);
  end f;
  Real y = f(time);
  //~ failure: x is large
end AssertInCompiledFunction;
