model FinalElement
  model Part
    final parameter Real k = 1;
  end Part;
  Part part(k = 2); //~ error: `k` is final
end FinalElement;
