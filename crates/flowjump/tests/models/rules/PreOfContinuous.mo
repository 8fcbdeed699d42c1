model PreOfContinuous
  Real x = time;
  Real y = pre(x); //~ error: the argument of `pre`
end PreOfContinuous;
