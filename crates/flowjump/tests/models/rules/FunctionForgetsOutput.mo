model FunctionForgetsOutput
  function f
    input Real x;
    output Real y; //~ error: is never given a value
  end f;
  Real y = f(time);
end FunctionForgetsOutput;
