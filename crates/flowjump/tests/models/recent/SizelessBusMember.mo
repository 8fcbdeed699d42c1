model SizelessBusMember "3.5 and 3.6"
  expandable connector Bus
    Real x[:];
  end Bus;
  connector Out = output Real;
  model Source
    Out y[2] = {1, time};
  end Source;
  Source source;
  Bus bus;
  Real second = bus.x[2];
equation
  connect(source.y, bus.x);
  //~ second(1) = 1
end SizelessBusMember;
