model ConnectorWithProtected
  connector C
    output Real y = 1;
  protected
    constant Real k = 1; //~ error: cannot be `protected`
  end C;
  C c;
end ConnectorWithProtected;
