//! Internal to flowjump: a compiled model as a participant of the driver.
