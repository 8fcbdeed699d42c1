model OperatorWithTwoOutputs
  operator record R
    Real x;
    operator function 'String' //~ error: must have exactly one output
      input R r;
      output String a = "", b = "";
    end 'String';
  end R;
  R r(x = 1);
  String s = String(r);
end OperatorWithTwoOutputs;
