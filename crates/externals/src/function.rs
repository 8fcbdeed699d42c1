//! Finds an external function by its symbol.

use crate::{Argument, Host};

/// A function whose arguments and result are all numbers, and which writes no argument back.
pub type ScalarFunction = fn(&mut Host, &[f64]) -> Result<f64, String>;

type GeneralFunction = fn(&mut Host, &mut [Argument]) -> Result<Option<Argument>, String>;

#[derive(Clone, Copy, Debug)]
pub struct ExternalFunction {
    /// Whether equal arguments always give equal results, with no other effect.
    pub pure: bool,
    /// The same function without [`Argument`]s, for calls in every right-hand side.
    pub scalar: Option<ScalarFunction>,
    general: GeneralFunction,
}

impl ExternalFunction {
    /// Calls the function. Output arguments come with their shape and are changed in place.
    pub fn call(&self, host: &mut Host, arguments: &mut [Argument]) -> Result<Option<Argument>, String> {
        (self.general)(host, arguments)
    }
}

pub fn lookup(symbol: &str) -> Option<ExternalFunction> {
    match symbol {
        "ModelicaInternal_getpid" => Some(ExternalFunction {
            pure: false,
            scalar: None,
            general: |_, _| Ok(Some(Argument::Number(std::process::id().into()))),
        }),
        _ => None,
    }
}
