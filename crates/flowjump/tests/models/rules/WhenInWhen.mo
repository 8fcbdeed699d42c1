model WhenInWhen
  Integer n;
equation
  when time > 0.1 then
    when time > 0.2 then //~ error: cannot stand in another `when`
      n = 1;
    end when;
  end when;
end WhenInWhen;
