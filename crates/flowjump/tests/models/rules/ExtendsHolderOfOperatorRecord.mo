model ExtendsHolderOfOperatorRecord
  model Base
    operator record R
    end R;
  end Base;
  extends Base; //~ error: holds an operator record
end ExtendsHolderOfOperatorRecord;
