model AssertInInlinedFunction
  function f
    input Real x;
    output Real y;
  algorithm
    assert(x < 0.5, "x is too large"); //~ failure: x is too large
    y := x;
  end f;
  Real y = f(time);
end AssertInInlinedFunction;
