//! Internal to flowjump: from a flat model to a program.
