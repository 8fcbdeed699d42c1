model MisplacedEach
  model Phase
    Real v[2](each fixed = true);
equation
    der(v) = {0, 0};
  end Phase;
  Phase phases[3](v(each start = 4)); //~ warning: needs `each`, for an array of components
  //~ phases[3].v[2](0) = 4
end MisplacedEach;
