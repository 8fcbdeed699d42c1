model ProtectedElement
  model Part
protected
    Real secret = 1;
  end Part;
  Part part;
  Real x = part.secret; //~ warning: `secret` is protected
  //~ x(0) = 1
end ProtectedElement;
