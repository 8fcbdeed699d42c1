model ImpureOutsideWhen "3.3"
  impure function measure
    input Real x;
    output Real y = x;
  end measure;
  Real y = measure(time); //~ error: is impure, and cannot be called here
end ImpureOutsideWhen;
