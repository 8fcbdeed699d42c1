model ModelWithValue
  model Part
    Real x;
  end Part;
  Part a(x = 1);
  Part b = a; //~ error: a model cannot be given a value
end ModelWithValue;
