model ConnectorAsParameter
  connector Out = output Real;
  parameter Out y = 1; //~ error: a connector cannot be a parameter
end ConnectorAsParameter;
