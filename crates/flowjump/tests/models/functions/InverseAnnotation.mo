model InverseAnnotation "Iteration from the start value would find the other root"
  function square
    input Real x;
    output Real y;
  algorithm
    y := x*x;
    annotation(inverse(x = negativeRoot(y)));
  end square;
  function negativeRoot
    input Real y;
    output Real x;
  algorithm
    x := -sqrt(y);
  end negativeRoot;
  Real x(start = 1);
equation
  square(x) = 1 + 3*time;
  //~ x(1) = -2 +- 1e-12
end InverseAnnotation;
