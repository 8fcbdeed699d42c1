model RecordWithTime
  record R
    Real t = time; //~ error: `time` cannot be used in a record
  end R;
  R r;
end RecordWithTime;
