model LoopsAtRunTime "Loops whose ends are not known at translation time"
  function root "Heron's method"
    input Real a;
    output Real x = 1;
  algorithm
    while abs(x*x - a) > 1e-13 loop
      x := (x + a/x)/2;
    end while;
  end root;
  function triangle
    input Integer n;
    output Integer total = 0;
  algorithm
    for i in 1:n loop
      for j in 1:i loop
        total := total + 1;
      end for;
    end for;
  end triangle;
  function firstAbove
    input Real v[:];
    input Real limit;
    output Integer position = -1;
  algorithm
    for i in 1:size(v, 1) loop
      if v[i] > limit then
        position := i;
        return;
      end if;
    end for;
    position := 0;
  end firstAbove;
  function halvings
    input Real a;
    output Integer n = 0;
  protected
    Real x = a;
  algorithm
    for i in 1:1000 loop
      if x < 1 then
        break;
      end if;
      x := x/2;
      n := n + 1;
    end for;
  end halvings;
  function search
    input Real v[:];
    input Real limit;
    output Integer i = 1;
  algorithm
    while i <= size(v, 1) and v[i] < limit loop
      i := i + 1;
    end while;
  end search;
  Integer n = integer(4*time + 0.5);
  Real r = root(1 + 3*time);
  Real rate = der(q);
  Real q = root(1 + 3*time);
  Integer t = triangle(n);
  Integer f = firstAbove({1, 2, 3}, n);
  Integer h = halvings(5*n);
  Integer s = search({1, 2, 3}, n);
  //~ r(1) = 2 +- 1e-12
  //~ rate(1) = 0.75 +- 1e-9
  //~ t(0) = 0 +- 0
  //~ t(1) = 10 +- 0
  //~ f(0.5) = 3 +- 0
  //~ f(1) = 0 +- 0
  //~ h(1) = 5 +- 0
  //~ s(0.5) = 2 +- 0
  //~ s(1) = 4 +- 0
end LoopsAtRunTime;
