model RecordWithEquation
  record R
    Real x;
  equation //~ error: a record cannot have equations
    x = 1;
  end R;
  R r;
end RecordWithEquation;
