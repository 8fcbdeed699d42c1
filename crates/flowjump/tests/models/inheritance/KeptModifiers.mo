model KeptModifiers
  model Gain
    parameter Real k = 1;
    parameter Real offset = 0;
    Real y = k + offset;
  end Gain;
  model Doubler
    extends Gain(y = 2*k + offset);
  end Doubler;
  model Holder
    replaceable Gain implicit(k = 3);
    replaceable Gain explicit(k = 3) constrainedby Gain(offset = 10);
  end Holder;
  Holder holder(redeclare Doubler implicit, redeclare Doubler explicit);
  //~ holder.implicit.y(0) = 6
  //~ holder.explicit.y(0) = 12
end KeptModifiers;
