model EnclosingVariable
  parameter Real k = 2;
  model Part
    Real x = k; //~ error: only if it is a constant
  end Part;
  Part part;
end EnclosingVariable;
