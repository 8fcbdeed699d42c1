//! Exact fractions. An operation whose result does not fit gives `None`.

use std::fmt;

/// In lowest terms, with a positive denominator. Both parts are at most 2^63 in size, so no product overflows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Ratio {
    pub numerator: i128,
    pub denominator: i128,
}

const LARGEST: i128 = 1 << 63;

impl Ratio {
    pub const ZERO: Self = Self { numerator: 0, denominator: 1 };
    pub const ONE: Self = Self { numerator: 1, denominator: 1 };

    pub fn new(numerator: i128, denominator: i128) -> Option<Self> {
        let divisor = greatest_common_divisor(numerator, denominator).max(1);
        let (numerator, denominator) = (numerator / divisor, denominator / divisor);
        (numerator.abs() <= LARGEST && (1..=LARGEST).contains(&denominator)).then_some(Self { numerator, denominator })
    }

    pub fn times(self, other: Self) -> Option<Self> {
        Self::new(self.numerator * other.numerator, self.denominator * other.denominator)
    }

    /// `other` is positive.
    pub fn over(self, other: Self) -> Option<Self> {
        Self::new(self.numerator * other.denominator, self.denominator * other.numerator)
    }

    pub fn plus(self, other: Self) -> Option<Self> {
        let sum = (self.numerator * other.denominator).checked_add(other.numerator * self.denominator)?;
        Self::new(sum, self.denominator * other.denominator)
    }

    pub fn negated(self) -> Self {
        Self { numerator: -self.numerator, ..self }
    }

    pub fn is_whole(self) -> bool {
        self.denominator == 1
    }

    pub fn value(self) -> f64 {
        self.numerator as f64 / self.denominator as f64
    }

    /// The least multiple of `parts` that makes this a whole number of parts.
    pub fn refine(self, parts: i128) -> Option<i128> {
        Some(parts / greatest_common_divisor(parts, self.denominator) * self.denominator).filter(|&all| all <= LARGEST)
    }

    /// How many of the `parts` that [`Self::refine`] gave this is.
    pub fn in_parts(self, parts: i128) -> f64 {
        (self.numerator * (parts / self.denominator)) as f64
    }
}

impl fmt::Display for Ratio {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.is_whole() { self.numerator.fmt(out) } else { write!(out, "{}/{}", self.numerator, self.denominator) }
    }
}

fn greatest_common_divisor(mut a: i128, mut b: i128) -> i128 {
    while b != 0 {
        (a, b) = (b, a % b);
    }
    a.abs()
}
