model IntegerForEnumeration
  type Side = enumeration(wall, floor, ceiling);
  model Surface
    parameter Side side = Side.wall;
    Real gain = if side == Side.floor then 5 else 1;
  end Surface;
  Surface surface(side = 2); //~ warning: an enumeration is given an Integer
  //~ surface.gain(0) = 5
end IntegerForEnumeration;
