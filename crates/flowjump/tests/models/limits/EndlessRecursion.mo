model EndlessRecursion
  function f
    input Integer n;
    output Integer m = f(n + 1);
  end f;
  Real x[f(1)]; //~ error: nest too deeply
end EndlessRecursion;
