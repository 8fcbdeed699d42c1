model LinearInArgument "A call is solved for an argument in which it is linear, though a search from zero would fail"
  function blend
    input Real t, a, b;
    output Real y;
  algorithm
    y := 1e-30*exp(t)*a + sin(t)*b + 1;
    annotation(Inline = false);
  end blend;

  Real a, b;
equation
  blend(time, a, b) = 3;
  blend(2*time, b, 0) = 1;
  //~ a(0) = 2e30 +- 1e18
  //~ b(1) = 0 +- 0
end LinearInArgument;
