model TypeWithComponents
  type Pair
    Real a = 1, b = 2;
  end Pair;
  Pair pair; //~ error: must stand for a predefined type
end TypeWithComponents;
