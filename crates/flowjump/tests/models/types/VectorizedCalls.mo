model VectorizedCalls
  function weigh
    input Real v[2];
    input Real k = 1;
    output Real y = k*(v[1] - v[2]);
  end weigh;
  Real small[2] = weigh([3, 1; 7, 2], k = {1, 10}); //~ small[2](0) = 50
  Real large[100] = weigh({{i, time} for i in 1:100}, {j for j in 101:200}); //~ large[3](1) = 206
end VectorizedCalls;
