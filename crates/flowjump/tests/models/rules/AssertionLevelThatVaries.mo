model AssertionLevelThatVaries
  AssertionLevel level = if time > 0.5 then AssertionLevel.error else AssertionLevel.warning;
equation
  assert(true, "", level); //~ error: the level of an assertion
end AssertionLevelThatVaries;
