model Arrays
  type Axis = enumeration(x, y, z);
  parameter Real v[Axis] = {1, 2, 3};
  parameter Real flag[Boolean] = {10, 20};
  parameter Real m[:, size(m, 1)] = [1, 2; 3, 4];
  Real a = v[Axis.y] + v[end] + flag[time > 2] + sum(v[i] for i in Axis); //~ a(0) = 21
  Real b[:, :] = {10*i + j for i in 1:3, j in 1:2}; //~ b[2,3](0) = 32
  Real c[:] = cat(1, m[:, 2], (m*m)[1, :], {m[2, :]*m[:, 1]}); //~ c[4](0) = 10
  Real d[:, :] = [m^2, {5, 6}; 7, 8, 9]; //~ d[2,3](0) = 6
  Real e[5];
equation
  for i loop
    e[i] = c[i]^2; //~ e[3](0) = 49
  end for;
end Arrays;
