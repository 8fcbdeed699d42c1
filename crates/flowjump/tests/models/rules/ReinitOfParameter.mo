model ReinitOfParameter
  parameter Real p = 1;
equation
  when time > 0.5 then
    reinit(p, 0); //~ error: this is a parameter
  end when;
end ReinitOfParameter;
