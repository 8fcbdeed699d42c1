model OperatorOutsideRecord
  operator function twice //~ error: only in an operator record
    input Real x;
    output Real y = 2 * x;
  end twice;
  Real y = twice(1);
end OperatorOutsideRecord;
