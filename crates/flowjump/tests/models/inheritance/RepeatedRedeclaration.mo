model RepeatedRedeclaration
  package Dry
    constant Real k = 1;
  end Dry;
  package Wet
    constant Real k = 2;
  end Wet;
  model Left
    replaceable package Medium = Dry;
  end Left;
  model Right
    replaceable package Medium = Wet;
  end Right;
  model Both
    extends Left(redeclare package Medium = Wet);
    extends Right(redeclare package Medium = Wet);
    Real k = Medium.k;
  end Both;
  Both both(redeclare package Medium = Wet); //~ both.k(0) = 2
end RepeatedRedeclaration;
