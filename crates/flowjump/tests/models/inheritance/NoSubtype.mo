model NoSubtype
  model Full
    Real x = 1, y = 2;
  end Full;
  model Half
    Real x = 1;
  end Half;
  model Holder
    replaceable Full part;
  end Holder;
  Holder holder(redeclare Half part); //~ error: it has no public element `y`
end NoSubtype;
