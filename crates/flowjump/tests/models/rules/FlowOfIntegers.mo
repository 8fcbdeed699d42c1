model FlowOfIntegers
  connector C
    Integer level;
    flow Integer count; //~ error: must be Real, not Integer
  end C;
  C c;
end FlowOfIntegers;
