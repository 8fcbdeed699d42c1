model SelectiveExtension "3.6: `extends` leaves out a component with its connections, and one more connection"
  connector In = input Real;
  connector Out = output Real;
  block Gain
    parameter Real k;
    In u;
    Out y = k * u;
  end Gain;
  block One
    Out y = 1;
  end One;
  model Base
    One one;
    Gain first(k = 2), second(k = 3), last(k = 5);
  equation
    connect(one.y, first.u);
    connect(first.y, second.u);
    connect(second.y, last.u);
  end Base;
  extends Base(break first, break connect(last.u, second.y));
  Gain first(k = 7);
equation
  connect(one.y, second.u);
  connect(second.y, first.u);
  connect(first.y, last.u);
  //~ last.y(0) = 105
end SelectiveExtension;
