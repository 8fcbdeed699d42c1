model BreakValue "3.6: `break` removes a value or an attribute"
  model Source
    parameter Real gain = 1;
    Real y = 5;
    Real x(start = 7, fixed = true);
  equation
    der(x) = gain;
  end Source;
  extends Source(y = break, x(start = break), gain(fixed = false) = break);
initial equation
  gain = 3;
equation
  y = 2 * x;
  //~ y(1) = 6 +- 1e-6
end BreakValue;
