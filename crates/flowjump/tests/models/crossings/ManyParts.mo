model ManyParts "Sawtooths that advance apart, and a count over all of them"
  model Sawtooth
    parameter Real rate;
    Real x(start = 0, fixed = true);
    Integer teeth(start = 0, fixed = true);
  equation
    der(x) = rate;
    when x > 1 then
      reinit(x, 0);
      teeth = pre(teeth) + 1;
    end when;
  end Sawtooth;

  Sawtooth saw[20](rate = {i + 0.5 for i in 1:20});
  Integer teeth = sum(saw.teeth);
  Real total = sum(saw.x);
  //~ teeth(1) = 210
  //~ total(1) = 10 +- 1e-6
end ManyParts;
