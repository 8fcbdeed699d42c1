model WhenInInitialSection
  Integer n;
initial equation
  when time > 0.1 then //~ error: cannot stand in an initial section
    n = 1;
  end when;
end WhenInInitialSection;
