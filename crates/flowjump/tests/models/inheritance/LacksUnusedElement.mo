model LacksUnusedElement "The new class lacks an element of the constraining one, which nothing uses"
  model Lagging
    parameter Real tau = 1;
    Real y = tau;
  end Lagging;
  model Instant
    Real y = 5;
  end Instant;
  model Holder
    replaceable Lagging part;
    Real y = part.y;
  end Holder;
  Holder holder(redeclare Instant part); //~ warning: no subtype of the constraining class
  //~ holder.y(0) = 5
end LacksUnusedElement;
