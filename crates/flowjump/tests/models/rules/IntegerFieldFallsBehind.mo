model IntegerFieldFallsBehind
  record State
    Real x;
    Integer region;
  end State;
  function stateAt
    input Real x;
    output State state = State(x, integer(4 * x));
  end stateAt;
  State state;
equation
  state = stateAt(time); //~ warning: `state.region` can change only at events
end IntegerFieldFallsBehind;
