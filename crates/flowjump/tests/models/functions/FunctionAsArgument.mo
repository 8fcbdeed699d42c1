model FunctionAsArgument
  partial function Integrand
    input Real x;
    output Real y;
  end Integrand;
  function line
    extends Integrand;
    input Real slope;
  algorithm
    y := slope*x;
  end line;
  function midpoint
    input Integrand f;
    output Real area = 0;
  algorithm
    for i in 1:100 loop
      area := area + f((i - 0.5)/100)/100;
    end for;
  end midpoint;
  Real area = midpoint(function line(slope = time));
  //~ area(1) = 0.5 +- 1e-12
end FunctionAsArgument;
