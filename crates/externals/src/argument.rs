//! The values that cross between Modelica and an external function.

/// Reals, Integers, Booleans, enumerations and the handles of external objects are all numbers.
/// Arrays are in row-major order, also for FORTRAN functions.
#[derive(Clone, Debug, PartialEq)]
pub enum Argument {
    Number(f64),
    Text(String),
    Numbers { shape: Vec<usize>, values: Vec<f64> },
    Texts { shape: Vec<usize>, values: Vec<String> },
}
