//! Internal to flowjump: register code to machine code.

mod executable;

pub use executable::{Executable, Options, Statistics, Strategy};
