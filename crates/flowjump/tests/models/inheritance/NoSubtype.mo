model NoSubtype
  model Full
    Real x = 1, y = 2;
  end Full;
  model Half
    Real x = 1;
    Boolean y = true;
  end Half;
  model Holder
    replaceable Full part;
  end Holder;
  Holder holder(redeclare Half part); //~ error: its element `y` is of another kind
end NoSubtype;
