model DeselectMissingConnection
  connector Out = output Real;
  model Base
    Out a = 1, b = 2;
  end Base;
  extends Base(break connect(a, b)); //~ error: has no such connection
end DeselectMissingConnection;
