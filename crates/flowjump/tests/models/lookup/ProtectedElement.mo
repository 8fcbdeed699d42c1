model ProtectedElement
  model Part
protected
    Real secret = 1;
  end Part;
  Part part;
  Real x = part.secret; //~ error: `secret` is protected
end ProtectedElement;
