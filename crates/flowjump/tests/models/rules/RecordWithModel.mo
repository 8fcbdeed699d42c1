model RecordWithModel
  model M
  end M;
  record R
    M m; //~ error: a record cannot hold a model
  end R;
  R r;
end RecordWithModel;
