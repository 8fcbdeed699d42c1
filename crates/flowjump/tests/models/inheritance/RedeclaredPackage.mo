model RedeclaredPackage
  partial package Base
    constant Integer n;
    replaceable record State
    end State;
    replaceable partial function energy
      input State state;
      output Real e;
    end energy;
    function twice
      input State state;
      output Real e = 2*energy(state);
    end twice;
  end Base;
  package Gas
    extends Base(n = 2);
    redeclare record extends State
      Real T[n];
    end State;
    redeclare function extends energy
    algorithm
      e := sum(state.T);
    end energy;
  end Gas;
  model Vessel
    replaceable package Medium = Base;
    Medium.State state(T = fill(1 + time, Medium.n));
    Real e = Medium.twice(state);
  end Vessel;
  package Mixture = Gas(n = 5);
  Vessel a(redeclare package Medium = Gas); //~ a.e(1) = 8
  Vessel b(redeclare package Medium = Mixture); //~ b.e(1) = 20
end RedeclaredPackage;
