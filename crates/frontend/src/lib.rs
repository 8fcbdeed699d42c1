//! Internal to flowjump: from Modelica classes to a flat model.

pub mod connections;
mod units;

pub use units::check_units;
