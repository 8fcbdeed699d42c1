model MixedRecordDerivative "3.4: the derivative of a record holds only its Reals"
  record State
    Real x;
    Integer power;
  end State;
  record Rate
    Real x;
  end Rate;
  function raise
    input State s;
    output Real y;
  algorithm
    y := s.x ^ s.power;
    annotation(derivative = rate, Inline = false);
  end raise;
  function rate
    input State s;
    input Rate ds;
    output Real dy = s.power * s.x ^ (s.power - 1) * ds.x;
  end rate;
  Real y = raise(State(2 * time, 3));
  Real dy = der(y);
  //~ dy(1) = 24 +- 1e-9
end MixedRecordDerivative;
