model ImpureInPureFunction "3.3"
  impure function measure
    output Real y = 1;
  end measure;
  pure function twice
    output Real y = 2 * measure(); //~ error: calls a function that is impure
  end twice;
  parameter Real p = twice();
end ImpureInPureFunction;
