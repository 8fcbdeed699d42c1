model EnumerationFromInteger "3.4, and `end` of 3.5"
  type Gear = enumeration(low, middle, high);
  Gear gear = Gear(1 + integer(2.5 * time));
  parameter Real ratio[Gear] = {3, 2, 1.5};
  parameter Real flag[Boolean] = {4, 5};
  Real y = ratio[gear], top = ratio[end] + flag[end];
  //~ y(0.5) = 2
  //~ y(1) = 1.5
  //~ top(0) = 6.5
end EnumerationFromInteger;
