//! From a flat model to a program: aliases, matching, index reduction, sorting, tearing, events. Internal to flowjump.

mod differentiate;
pub mod scalarize;
pub mod system;
