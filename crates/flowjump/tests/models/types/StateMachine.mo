model StateMachine
  model State
  end State;
  State a;
equation
  initialState(a); //~ unsupported: state machines
end StateMachine;
