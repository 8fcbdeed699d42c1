model Singular
  Real x, y;
equation
  x = time;
  x = 2*time; //~ error: the model is singular
end Singular;
