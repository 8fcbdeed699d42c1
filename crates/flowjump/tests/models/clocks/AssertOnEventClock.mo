model AssertOnEventClock
  Integer count(start = 0);
equation
  when Clock(sin(20*time) > 0.5) then
    count = previous(count) + 1;
    assert(count < 3, "third tick"); //~ failure: third tick
  end when;
end AssertOnEventClock;
