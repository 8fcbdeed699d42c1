model Recursion
  function power
    input Real x;
    input Integer n;
    output Real y;
  algorithm
    y := if n == 0 then 1 else x*power(x, n - 1);
  end power;
  function isEven
    input Integer n;
    output Boolean even;
  algorithm
    even := if n == 0 then true else isOdd(n - 1);
  end isEven;
  function isOdd
    input Integer n;
    output Boolean odd;
  algorithm
    odd := if n == 0 then false else isEven(n - 1);
  end isOdd;
  function total
    input Real v[:];
    output Real y;
  algorithm
    y := if size(v, 1) == 0 then 0 else v[1] + total(v[2:end]);
  end total;
  Integer n = integer(4*time + 0.5);
  Real a = power(1 + time, n);
  Real b = power(1 + time, 40);
  Real c = power(1 + time, n);
  Real rate = der(c);
  Boolean even = isEven(n);
  Real s = total({time, 2, 3*time});
  //~ a(1) = 16 +- 1e-12
  //~ b(1) = 1099511627776 +- 1e-3
  //~ rate(1) = 32 +- 1e-9
  //~ even(0.25) = 0 +- 0
  //~ even(1) = 1 +- 0
  //~ s(1) = 6 +- 1e-12
end Recursion;
