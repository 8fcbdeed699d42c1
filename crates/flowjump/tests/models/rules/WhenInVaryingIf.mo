model WhenInVaryingIf
  Integer n;
equation
  if time > 0.5 then
    when time > 0.7 then //~ error: an `if` whose condition varies
      n = 1;
    end when;
  else
    n = 2;
  end if;
end WhenInVaryingIf;
