model LocalsOutOfOrder
  function f
    output Real y[n] = fill(k, n);
    input Real k = 2*x;
    input Real x;
    input Integer m;
protected
    Integer n = m + 1;
  end f;
  Real v[:] = f(x = time, m = 2); //~ v[3](1) = 2
end LocalsOutOfOrder;
