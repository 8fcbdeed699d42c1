model SmallAdditions "3.3 to 3.5"
  encapsulated package Numbers
    constant Real a = 1, b = 2;
  end Numbers;
  import SmallAdditions.Numbers.{a, b};
  model Named
    String name = getInstanceName();
  end Named;
  Named part[2];
  parameter Real matrix[2, 2] = [a, b; 3, 4];
  parameter Real byStart(start = 4);
  parameter String text(fixed = false);
  constant Integer rank = ndims(row);
  Real row[2](each unbounded = true) = matrix[2];
  Real column[2, 1] = promote(row, 2);
initial equation
  text = "late";
equation
  assert(part[2].name == "SmallAdditions.part[2]", "getInstanceName");
  assert(rank == 1 and column[2, 1] == byStart and text == "late", "additions");
end SmallAdditions;
