//! Calls the functions by their symbols, as the standard library does, and checks known values.

mod files;
mod numbers_and_strings;
mod tables;

use flowjump_externals::{Argument, Host, lookup};

/// Builds an array of arguments from numbers, strings and arguments.
#[macro_export]
macro_rules! arguments {
    ($($argument:expr),*) => { [$(flowjump_externals::Argument::from($argument)),*] };
}

fn vector(values: &[f64]) -> Argument {
    Argument::Numbers { shape: vec![values.len()], values: values.to_vec() }
}

fn matrix<const N: usize>(rows: &[[f64; N]]) -> Argument {
    Argument::Numbers { shape: vec![rows.len(), N], values: rows.concat() }
}

fn call(host: &mut Host, symbol: &str, arguments: &mut [Argument]) -> Result<Option<Argument>, String> {
    lookup(symbol).unwrap().call(host, arguments)
}

fn numbers(argument: &Argument) -> &[f64] {
    match argument {
        Argument::Number(number) => std::slice::from_ref(number),
        Argument::Numbers { values, .. } => values,
        _ => panic!("{argument:?} holds no numbers"),
    }
}

#[track_caller]
fn assert_near(found: &[f64], expected: &[f64]) {
    let near = found.len() == expected.len() && found.iter().zip(expected).all(|(a, b)| (a - b).abs() < 1e-9);
    assert!(near, "{found:?} is not {expected:?}");
}
