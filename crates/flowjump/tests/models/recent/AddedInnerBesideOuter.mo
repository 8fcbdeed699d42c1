model AddedInnerBesideOuter "3.4: a missing `inner` is added, also if the model itself has the `outer`"
  model World
    parameter Real g = 10;
  end World;
  model Part
    outer World world;
    Real y = world.g;
  end Part;
  outer World world; //~ warning: has no `inner`
  Part part;
  //~ part.y(0) = 10
end AddedInnerBesideOuter;
