model AddedInner
  model World
    parameter Real g = 9.8;
  end World;
  model Stone
    outer World world; //~ warning: has no `inner`
    Real a = -world.g;
  end Stone;
  Stone first, second; //~ second.a(0) = -9.8
end AddedInner;
