model BooleanWithoutEvent
  Boolean late = noEvent(time > 0.5); //~ error: must be a discrete-time expression
end BooleanWithoutEvent;
