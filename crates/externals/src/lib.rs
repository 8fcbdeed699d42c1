//! Internal to flowjump: the external functions that the Modelica Standard Library expects.
//!
//! This crate knows nothing of the compiler. A function is found by its C or FORTRAN symbol, and
//! is called with the arguments of the `external` clause, in their order.

mod argument;
mod function;
mod host;

pub use argument::Argument;
pub use function::{ExternalFunction, ScalarFunction, lookup};
pub use host::{Host, HostConfig, Printer};

/// The source of flowjump's own `ModelicaServices` package, which replaces any other of that name.
pub const MODELICA_SERVICES: &str = include_str!("ModelicaServices.mo");
