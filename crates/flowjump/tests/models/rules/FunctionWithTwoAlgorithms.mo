model FunctionWithTwoAlgorithms
  function f
    output Real y;
  algorithm
    y := 1;
  end f;
  function g
    extends f;
  algorithm //~ error: only one algorithm
    y := 2;
  end g;
  Real y = g();
end FunctionWithTwoAlgorithms;
