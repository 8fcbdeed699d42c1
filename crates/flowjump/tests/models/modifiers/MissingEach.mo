model MissingEach
  Real x[2](start = 1) = {1, 2}; //~ warning: its `start` needs `each`
end MissingEach;
