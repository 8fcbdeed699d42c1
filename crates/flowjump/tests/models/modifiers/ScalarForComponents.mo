model ScalarForComponents "A scalar for an array of components holds for all of them"
  record Pair
    Real a;
    Real b;
  end Pair;
  model Cell
    parameter Boolean isOn = false;
    parameter Real gain = 1;
    parameter Pair pair = Pair(0, 0);
    Real y = if isOn then gain + pair.b else 0;
  end Cell;
  parameter Boolean isOn = true;
  parameter Pair pair(a = 10, b = 20);
  Cell cells[2](
    isOn = isOn, //~ warning: needs `each`
    gain = {3, 4},
    pair = pair); //~ warning: needs `each`
  //~ cells[1].y(0) = 23
  //~ cells[2].y(0) = 24
end ScalarForComponents;
