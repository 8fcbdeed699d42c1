model SeedBeforeDraw "A function that seeds a generator runs before the calls that read its result"
  impure function store
    input Integer state[33], id;
    external "C" ModelicaRandom_setInternalState_xorshift1024star(state, size(state, 1), id);
  end store;
  impure function draw
    input Integer id;
    output Real y;
    external "C" y = ModelicaRandom_impureRandom_xorshift1024star(id);
  end draw;
  function prepare
    input Integer seed;
    output Integer id = 7;
  algorithm
    store({seed*k for k in 1:33}, id);
  end prepare;
  parameter Integer seed(fixed = false), id(fixed = false);
  discrete Real y;
initial equation
  seed = 5;
  id = prepare(seed);
equation
  when initial() then
    y = draw(id);
  end when;
  assert(y > 0 and y < 1, "no number was drawn");
end SeedBeforeDraw;
