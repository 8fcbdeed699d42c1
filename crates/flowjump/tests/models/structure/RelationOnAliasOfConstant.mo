model RelationOnAliasOfConstant "The branch that holds constrains a state, which only shows once the others are gone"
  Real level, p, q;
equation
  level = 0;
  der(p) = q;
  if level >= 0 then
    p = 3*time;
  else
    q = 0;
  end if;
  //~ q(1) = 3 +- 1e-12
end RelationOnAliasOfConstant;
