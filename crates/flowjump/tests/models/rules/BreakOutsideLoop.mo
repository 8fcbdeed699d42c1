model BreakOutsideLoop
algorithm
  break; //~ error: only in a loop
end BreakOutsideLoop;
