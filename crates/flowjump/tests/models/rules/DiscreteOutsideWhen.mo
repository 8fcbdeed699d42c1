model DiscreteOutsideWhen
  discrete Real x; //~ error: no `when` assigns it
equation
  x = time;
end DiscreteOutsideWhen;
