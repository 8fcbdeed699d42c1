model NoPorts
  partial package Fluid
    replaceable record State
    end State;
  end Fluid;
  package Water
    extends Fluid;
    redeclare record extends State
      Real p;
    end State;
    function pressure
      input State state;
      output Real p = state.p;
    end pressure;
  end Water;
  model Port
    replaceable package Medium = Fluid;
    Medium.State state;
  end Port;
  parameter Integer n = 0;
  Port ports[n](redeclare each package Medium = Water);
  Real total = 1 + sum(Water.pressure(ports.state)); //~ total(0) = 1
end NoPorts;
