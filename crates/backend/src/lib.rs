//! From a flat model to a program: aliases, matching, index reduction, sorting, tearing, events. Internal to flowjump.

pub mod scalarize;
pub mod system;
