//! Internal to flowjump: scalar expression graphs, register code and its interpreter.
