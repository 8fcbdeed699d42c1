model RecordWithInput
  record R
    input Real x = 1; //~ error: an element of a record cannot be `input`
  end R;
  R r;
end RecordWithInput;
