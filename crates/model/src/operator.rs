//! The scalar operators, defined once for the evaluator, constant folding, the interpreter and machine code.
//!
//! Every scalar is an `f64`: Integers are whole, Booleans are 0 or 1, and enumerations count from 1. An argument
//! outside an operator's domain gives a NaN or an infinity, which the caller reports.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Unary {
    Negate,
    Not,
    Abs,
    Sign,
    Sqrt,
    Floor,
    Ceil,
    Truncate,
    Sin,
    Cos,
    Tan,
    Asin,
    Acos,
    Atan,
    Sinh,
    Cosh,
    Tanh,
    Exp,
    Log,
    Log10,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Binary {
    Add,
    Subtract,
    Multiply,
    Divide,
    Power,
    Atan2,
    Min,
    Max,
    And,
    Or,
    Less,
    LessEqual,
    Greater,
    GreaterEqual,
    Equal,
    NotEqual,
}

impl Unary {
    #[inline]
    pub fn apply(self, x: f64) -> f64 {
        match self {
            Self::Negate => -x,
            Self::Not => f64::from(x == 0.0),
            Self::Abs => x.abs(),
            Self::Sign => f64::from(x > 0.0) - f64::from(x < 0.0),
            Self::Sqrt => x.sqrt(),
            Self::Floor => x.floor(),
            Self::Ceil => x.ceil(),
            Self::Truncate => x.trunc(),
            Self::Sin => x.sin(),
            Self::Cos => x.cos(),
            Self::Tan => x.tan(),
            Self::Asin => onto_unit_interval(x).asin(),
            Self::Acos => onto_unit_interval(x).acos(),
            Self::Atan => x.atan(),
            Self::Sinh => x.sinh(),
            Self::Cosh => x.cosh(),
            Self::Tanh => x.tanh(),
            Self::Exp => x.exp(),
            Self::Log => x.ln(),
            Self::Log10 => x.log10(),
        }
    }
}

/// A sine or cosine that is computed, as in `acos(cos(a)/cos(b))`, passes 1 by rounding where it touches it.
#[inline]
pub(crate) fn onto_unit_interval(x: f64) -> f64 {
    if x.abs() <= 1.0 + 8.0 * f64::EPSILON { x.clamp(-1.0, 1.0) } else { x }
}

impl Binary {
    #[inline]
    pub fn apply(self, a: f64, b: f64) -> f64 {
        match self {
            Self::Add => a + b,
            Self::Subtract => a - b,
            Self::Multiply => a * b,
            Self::Divide => a / b,
            // Radiation takes fourth roots, and two square roots are as accurate as `powf` in a fraction of its time.
            Self::Power if b == 0.25 && a > 0.0 => a.sqrt().sqrt(),
            Self::Power => a.powf(b),
            Self::Atan2 => a.atan2(b),
            Self::Min => std::hint::select_unpredictable(a < b, a, b),
            Self::Max => std::hint::select_unpredictable(a > b, a, b),
            Self::And => f64::from(a != 0.0 && b != 0.0),
            Self::Or => f64::from(a != 0.0 || b != 0.0),
            Self::Less => f64::from(a < b),
            Self::LessEqual => f64::from(a <= b),
            Self::Greater => f64::from(a > b),
            Self::GreaterEqual => f64::from(a >= b),
            Self::Equal => f64::from(a == b),
            Self::NotEqual => f64::from(a != b),
        }
    }

    /// Whether this is `<`, `<=`, `>` or `>=`, the relations that can cross.
    pub fn is_inequality(self) -> bool {
        matches!(self, Self::Less | Self::LessEqual | Self::Greater | Self::GreaterEqual)
    }
}
