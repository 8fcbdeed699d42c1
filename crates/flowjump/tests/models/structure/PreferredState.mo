model PreferredState
  Real volume, level(start = 2, stateSelect = StateSelect.prefer);
equation
  volume = level^3;
  der(volume) = -7;
  //~ warning: no initial equation determines `level`
  //~ level(1) = 1 +- 1e-4
end PreferredState;
