model DerivativeTimesZero "With no capacitance there is no state, so the curve needs no derivative"
  function curve
    input Real v;
    output Real i;
  protected
    Real terms[integer(v) + 2];
  algorithm
    terms := fill(v, size(terms, 1));
    i := terms[1]^3;
  end curve;
  parameter Real given = 0;
  Real capacitance = given*v, v(start = 1);
equation
  capacitance*der(v) + curve(v) = 1 + 7*time;
end DerivativeTimesZero;
//~ v(1) = 2 +- 1e-9
