model OutermostWins
  type Length = Real(start = 1, min = 0);
  model Spring
    parameter Real c = 1;
    parameter Real d = c/10;
    Length s(fixed = true);
equation
    der(s) = 0;
  end Spring;
  model Stiff
    extends Spring(c = 100, s.start = 2);
  end Stiff;
  parameter Real c = 7;
  Spring plain; //~ plain.s(0) = 1
  Stiff stiff; //~ stiff.d(0) = 10
  Stiff other(c = 2*c, s(start = 3)); //~ other.d(0) = 1.4
  //~ stiff.s(0) = 2
  //~ other.s(0) = 3
end OutermostWins;
