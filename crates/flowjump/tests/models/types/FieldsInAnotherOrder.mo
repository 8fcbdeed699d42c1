model FieldsInAnotherOrder
  record Polar
    Real r, phi;
  end Polar;
  record Reversed
    Real phi, r;
  end Reversed;
  function radius
    input Polar p;
    output Real r = p.r;
  end radius;
  Reversed q(phi = 1, r = 2);
  Real x = radius(q); //~ x(0) = 2
end FieldsInAnotherOrder;
