model StructuralSettings
  //~ options: --set n=3 --set cell[2].m=4 --set sizes[2]=3
  model Cell
    parameter Integer m = 1;
    Real v[m] = ones(m);
  end Cell;
  parameter Integer n = 2;
  parameter Integer sizes[2] = {1, 1};
  Cell cell[n];
  Real w[sizes[2]] = ones(sizes[2]);
  Real total = sum(sum(cell[i].v) for i in 1:n) + 10*sum(w); //~ total(0) = 36
end StructuralSettings;
