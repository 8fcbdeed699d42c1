model ModelAsParameter
  model M
  end M;
  parameter M m; //~ error: a model cannot be `parameter`
end ModelAsParameter;
