model ShortClassOverridesDefault "The modifier of a redeclared short class beats that of the class it replaces"
  function line
    input Real x, slope, offset;
    output Real y = slope*x + offset;
  end line;

  model Part
    replaceable function f = line(slope = 1, offset = 10);
    replaceable function g = line(slope = 1) constrainedby line(slope = 5, offset = 20);
    Real a = f(time), b = g(time);
  end Part;

  Part changed(redeclare function f = line(slope = 2), redeclare function g = line(slope = 3));
  Part plain;
  //~ changed.a(1) = 12 +- 0
  //~ changed.b(1) = 23 +- 0
  //~ plain.b(1) = 21 +- 0
end ShortClassOverridesDefault;
