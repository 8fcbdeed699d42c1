model MissingEach
  Real x[2](start = 1) = {1, 2}; //~ error: write `each start`
end MissingEach;
