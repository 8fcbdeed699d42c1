model IntegerOutputOfContinuousCall
  function split
    input Real x;
    output Real rest = x - floor(x);
    output Integer whole = integer(x);
  end split;
  Real rest;
  Integer whole;
equation
  (rest, whole) = split(3 * time); //~ error: the value of `whole` must be a discrete-time
end IntegerOutputOfContinuousCall;
