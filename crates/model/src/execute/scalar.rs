//! The scalar operators with their domains checked.

use flowjump_syntax::{Diagnostic, Result, Span};

use crate::operator::onto_unit_interval;
use crate::{Binary, Unary};

#[inline]
pub fn checked_unary(operator: Unary, x: f64, span: Span) -> Result<f64> {
    let outside = match operator {
        Unary::Sqrt => x < 0.0,
        Unary::Log | Unary::Log10 => x <= 0.0,
        Unary::Asin | Unary::Acos => onto_unit_interval(x).abs() > 1.0,
        _ => false,
    };
    if outside {
        let name = format!("{operator:?}").to_lowercase();
        return Err(undefined(format!("`{name}` is not defined for {x}"), span));
    }
    Ok(operator.apply(x))
}

#[inline]
pub fn checked_binary(operator: Binary, a: f64, b: f64, span: Span) -> Result<f64> {
    match operator {
        Binary::Divide if b == 0.0 => Err(undefined("division by zero".into(), span)),
        Binary::Power if (a == 0.0 && b < 0.0) || (a < 0.0 && b.fract() != 0.0) => {
            Err(undefined(format!("{a} cannot be raised to the power {b}"), span))
        }
        _ => Ok(operator.apply(a, b)),
    }
}

#[cold]
fn undefined(message: String, span: Span) -> Box<Diagnostic> {
    Diagnostic::error(message).at(span, "in this expression")
}
