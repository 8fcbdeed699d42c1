model ProtectedConstant
  package Data
protected
    constant Real secret = 1;
  end Data;
  Real x = Data.secret; //~ error: `secret` is protected
end ProtectedConstant;
