model Encapsulated
  constant Real k = 2;
  encapsulated model Part
    Real x = k; //~ error: sees only what it imports
  end Part;
  Part part;
end Encapsulated;
