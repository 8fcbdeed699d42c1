model RateOfConstantOutput "The force that accelerates a mass in a given pose, where the position is a constant"
  function place
    input Real motion[3];
    input Real dummy;
    output Real s = motion[1];
    annotation(derivative(noDerivative = motion) = speed, InlineAfterIndexReduction = true);
  end place;

  function speed
    input Real motion[3];
    input Real dummy, rate;
    output Real v = motion[2];
    annotation(derivative(noDerivative = motion, order = 2) = acceleration, InlineAfterIndexReduction = true);
  end speed;

  function acceleration
    input Real motion[3];
    input Real dummy, rate, bend;
    output Real a = motion[3];
  end acceleration;

  Real s = place({4, 3, 5}, time), v = der(s), force = 2*der(v);
  //~ s(0.5) = 4
  //~ v(0.5) = 3
  //~ force(0.5) = 10
end RateOfConstantOutput;
