model SelectedArgument "A call that reads only one of its arguments is a constraint on that one"
  function position
    input Real motion[2];
    input Real now;
    output Real s = motion[1];
    annotation(derivative(noDerivative = motion) = speed, InlineAfterIndexReduction = true);
  end position;

  function speed
    input Real motion[2];
    input Real now;
    input Real rate;
    output Real v = motion[2];
    annotation(Inline = true);
  end speed;

  Real leader(start = 0, fixed = true), follower, v, force;
equation
  der(leader) = v;
  v = 3 - force;
  der(follower) = 0.5*force;
  follower = position({leader, v}, time);
  //~ follower(1) = 1 +- 1e-6
end SelectedArgument;
