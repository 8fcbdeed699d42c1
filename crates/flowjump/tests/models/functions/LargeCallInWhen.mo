model LargeCallInWhen "Each of many outputs depends on many inputs"
  function shares
    input Real x[:];
    output Real y[size(x, 1)] = x/sum(x);
    annotation(Inline = false);
  end shares;
  discrete Real y[300];
equation
  when {initial(), sample(0.5, 0.25)} then
    y = shares({1 + k*time for k in 1:300});
  end when;
end LargeCallInWhen;
//~ y[7](0.2) = 0.00333333333333 +- 1e-12
//~ y[2](0.6) = 0.0000874316940 +- 1e-12
//~ y[300](0.8) = 0.00661544091 +- 1e-10
