model WhenInFunction
  function f
    output Real y = 0;
  algorithm
    when y > 1 then //~ error: cannot stand in a function
      y := 1;
    end when;
  end f;
  Real y = f();
end WhenInFunction;
