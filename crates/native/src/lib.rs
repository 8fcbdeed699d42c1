//! Internal to flowjump: register code to machine code.
