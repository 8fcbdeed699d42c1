model VaryingReal "Ticks at 0, 0.1, 0.3 and 0.7, and halfway between"
  Real length(start = 0.1), at;
  Real half = superSample(0*at, 2) + sample(time);
equation
  when Clock(length) then
    length = 2*previous(length);
    at = sample(time);
  end when;
end VaryingReal;
//~ at(0.25) = 0.1 +- 1e-12
//~ at(0.95) = 0.7 +- 1e-12
//~ half(0.6) = 0.5 +- 1e-12
