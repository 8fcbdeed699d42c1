model DeselectVariable
  model Base
    Real x = 1;
  end Base;
  extends Base(break x); //~ error: only a model, a block or a connector can be left out
end DeselectVariable;
