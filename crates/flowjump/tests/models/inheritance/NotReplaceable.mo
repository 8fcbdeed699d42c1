model NotReplaceable
  model Holder
    type T = Real;
  end Holder;
  Holder holder(redeclare type T = Real(min = 0)); //~ error: `T` is not replaceable
end NotReplaceable;
