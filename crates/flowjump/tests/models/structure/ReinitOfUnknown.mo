model ReinitOfUnknown
  Real x = sin(time);
equation
  when time > 0.5 then
    reinit(x, 0); //~ error: `reinit` needs a state
  end when;
end ReinitOfUnknown;
