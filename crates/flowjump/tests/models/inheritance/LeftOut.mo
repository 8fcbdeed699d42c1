model LeftOut
  connector Signal = input Real;
  connector Source = output Real;
  model Constant
    parameter Real k;
    Source y = k;
  end Constant;
  model Sink
    Signal u;
  end Sink;
  model Base
    Constant one(k = 1), two(k = 2);
    Sink first, second;
equation
    connect(one.y, first.u);
    connect(two.y, second.u);
  end Base;
  extends Base(break one, break connect(second.u, two.y));
  Constant three(k = 3);
equation
  connect(two.y, first.u); //~ first.u(0) = 2
  connect(three.y, second.u); //~ second.u(0) = 3
end LeftOut;
