model MissingArgument
  function f
    input Real x, y;
    output Real z = x + y;
  end f;
  Real x = f(1); //~ error: the input `y`
end MissingArgument;
