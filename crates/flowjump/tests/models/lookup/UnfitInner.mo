model UnfitInner
  model Probe
    outer Real v[2];
  end Probe;
  inner Real v[3] = {1, 2, 3}; //~ error: does not fit its `outer`
  Probe probe;
end UnfitInner;
