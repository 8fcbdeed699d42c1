//! Internal to flowjump: from Modelica classes to a flat model.

pub mod connections;
