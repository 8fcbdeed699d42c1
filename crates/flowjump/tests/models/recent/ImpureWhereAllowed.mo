model ImpureWhereAllowed "3.3 and 3.4"
  impure function measure
    input Real x;
    output Real y = x;
  end measure;
  parameter Real p = measure(2);
  Real y = pure(measure(time));
  discrete Real z(start = 0, fixed = true);
equation
  when time > 0.5 then
    z = measure(p);
  end when;
  //~ y(1) = 1
  //~ z(1) = 2
end ImpureWhereAllowed;
