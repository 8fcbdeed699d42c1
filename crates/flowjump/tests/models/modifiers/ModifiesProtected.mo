model ModifiesProtected
  model Part
    Real y = scale;
protected
    parameter Real scale = 1;
  end Part;
  Part part(scale = 3); //~ warning: `scale` is protected
  //~ part.y(0) = 3
end ModifiesProtected;
