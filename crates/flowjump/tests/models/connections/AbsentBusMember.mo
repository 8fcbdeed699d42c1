model AbsentBusMember
  expandable connector Bus
    Real speed;
  end Bus;
  Bus bus;
  Real y = bus.speed; //~ error: `bus.speed` is not present
end AbsentBusMember;
