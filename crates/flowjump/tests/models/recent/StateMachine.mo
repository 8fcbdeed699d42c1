model StateMachine "3.3"
  block State
  end State;
  State a, b;
equation
  initialState(a); //~ unsupported: state machines
  transition(a, b, true);
end StateMachine;
