model ArraysOfComponents
  model Pin
    parameter Real limit = 0;
  end Pin;
  model Cell
    parameter Real k;
    parameter Real w[2];
    Pin pin;
  end Cell;
  Cell row[3](k = {10*i for i in 1:3}, each w = {1, 2}, pin(each limit = 5));
  Cell grid[2, 2](k = [1, 2; 3, 4], w = fill({5, 6}, 2, 2));
  Real x = row[2].k + row[3].w[2] + row[1].pin.limit; //~ x(0) = 27
  Real y = grid[2, 1].k*grid[1, 2].w[2]; //~ y(0) = 18
  Real z = sum(grid.k) + sum(row[i].k for i in 2:3) + sum(grid[:, end].w[1]); //~ z(0) = 70
end ArraysOfComponents;
