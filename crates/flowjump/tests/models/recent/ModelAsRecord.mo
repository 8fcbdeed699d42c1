model ModelAsRecord "3.4: a record's constructor takes a model"
  model Mass
    parameter Real m = 2;
    Real v = time;
    Real unrelated = 0;
  end Mass;
  record State
    Real m, v;
  end State;
  function momentum
    input State state;
    output Real p = state.m * state.v;
  end momentum;
  Mass one, many[2](m = {3, 4});
  Real p = momentum(State(one));
  Real q[2] = momentum(State(many));
  //~ p(1) = 2
  //~ q[2](1) = 4
end ModelAsRecord;
