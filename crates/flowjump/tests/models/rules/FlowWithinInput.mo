model FlowWithinInput
  connector Pin
    Real v;
    flow Real i;
  end Pin;
  input Pin pin; //~ error: none of its elements can be `flow`
end FlowWithinInput;
