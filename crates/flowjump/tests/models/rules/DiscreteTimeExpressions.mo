model DiscreteTimeExpressions
  function twice
    input Real x;
    output Integer n = integer(2 * x);
  end twice;
  Real x = 3 * time, held(start = 0, fixed = true), root;
  Integer steps = integer(x), copied = twice(held), count = size({x, x}, 1);
  Boolean late = x > 1 and not noEvent(held > 5);
equation
  steps + 1 = 2 * root;
  when x > 1.75 then
    held = pre(x);
  end when;
  //~ copied(1) = 3
  //~ root(0.5) = 1
end DiscreteTimeExpressions;
