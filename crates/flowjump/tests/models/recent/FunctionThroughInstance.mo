model FunctionThroughInstance "3.3 to 3.6"
  model World
    parameter Real g = 10;
    function weigh
      input Real m;
      input Real g;
      output Real f = m * g;
    end weigh;
    function weight = weigh(g = g);
  end World;
  World earth, moons[2](g = {1, 2});
  Real a = earth.weight(time), b = moons[2].weight(3);
  //~ a(1) = 10
  //~ b(0) = 6
end FunctionThroughInstance;
