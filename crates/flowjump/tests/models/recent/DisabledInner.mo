model DisabledInner "3.5: an absent `inner` is passed over"
  model Leaf
    outer Real level;
    Real y = level;
  end Leaf;
  model Middle
    inner Real level = 2 if false;
    Leaf leaf;
  end Middle;
  inner Real level = 1;
  Middle middle;
  //~ middle.leaf.y(0) = 1
end DisabledInner;
