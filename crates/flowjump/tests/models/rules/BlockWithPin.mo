model BlockWithPin
  connector Pin
    Real v;
    flow Real i;
  end Pin;
  block B
    Pin pin; //~ error: must be `input` or `output`
  end B;
  B b;
end BlockWithPin;
