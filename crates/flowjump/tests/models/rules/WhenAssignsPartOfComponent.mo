model WhenAssignsPartOfComponent
  model Part
    input Integer n;
  end Part;
  Part part;
equation
  when time > 0.5 then
    part.n = 1; //~ error: which belongs to `part`
  end when;
end WhenAssignsPartOfComponent;
