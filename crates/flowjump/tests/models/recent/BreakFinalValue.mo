model BreakFinalValue
  model Base
    final parameter Real k = 1;
  end Base;
  extends Base(k = break); //~ error: `k` is final
end BreakFinalValue;
