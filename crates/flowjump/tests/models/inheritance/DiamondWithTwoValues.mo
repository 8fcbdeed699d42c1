model DiamondWithTwoValues
  model Top
    parameter Real k = 0;
  end Top;
  extends Top(k = 1); //~ error: inherited twice, with different values
  extends Top(k = 2);
end DiamondWithTwoValues;
