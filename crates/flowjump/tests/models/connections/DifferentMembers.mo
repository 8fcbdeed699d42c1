model DifferentMembers
  connector Pin
    Real v;
    flow Real i;
  end Pin;
  connector Flange
    Real s;
    flow Real f;
  end Flange;
  Pin pin;
  Flange flange;
equation
  connect(pin, flange); //~ error: only the first one has a member `v`
end DifferentMembers;
