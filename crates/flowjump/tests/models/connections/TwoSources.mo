model TwoSources
  connector Out = output Real;
  block One
    Out y = 1;
  end One;
  One a, b;
equation
  connect(a.y, b.y); //~ error: a signal has two sources
end TwoSources;
