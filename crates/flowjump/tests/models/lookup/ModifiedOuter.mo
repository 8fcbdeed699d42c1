model ModifiedOuter "The `inner` alone gives the values"
  model World
    parameter Real g = 1;
  end World;
  model Body
    outer World world(g = 2); //~ warning: is `outer`, and cannot be modified
    Real weight = world.g;
  end Body;
  inner World world(g = 3);
  Body body;
  //~ body.weight(0) = 3
end ModifiedOuter;
