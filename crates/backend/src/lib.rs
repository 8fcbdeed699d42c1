//! From a flat model to a program: aliases, matching, index reduction, sorting, tearing, events. Internal to flowjump.

mod differentiate;
mod names;
mod options;
pub mod program;
pub mod scalarize;
pub mod system;

pub use names::{MOST_LISTED, Names};
pub use options::{Options, Output};

/// Two times that differ by at most this fraction count as one.
pub const TIME_SLACK: f64 = 16.0 * f64::EPSILON;
