//! Finds a point on a table's axis, and the weights that interpolate or extrapolate there.

use serde::{Deserialize, Serialize};

use super::slopes::Smoothness;
use crate::Result;

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(crate) enum Extrapolation {
    Hold,
    Linear,
    Periodic,
    Forbidden,
}

/// How a table is read between its knots, and beyond them.
#[derive(Clone, Copy)]
pub(crate) struct Interpolation {
    pub(crate) smoothness: Smoothness,
    pub(crate) extrapolation: Extrapolation,
}

/// A point, and which limit is meant if it lies on a knot.
#[derive(Clone, Copy)]
pub(super) struct Point {
    pub(super) at: f64,
    pub(super) from_left: bool,
    /// How far from a knot rounding may have moved it.
    pub(super) slack: f64,
}

impl Point {
    /// An input that changes at `rate` meets the slope on the side that it moves to.
    pub(super) fn moving(at: f64, rate: f64) -> Self {
        Self { at, from_left: rate < 0.0, slack: 0.0 }
    }
}

/// The interpolant near a point, as a combination of the values and slopes at two knots. All that makes and applies one
/// is inlined, so that only the weights in use are computed.
#[derive(Clone, Copy)]
pub(crate) struct Stencil {
    pub(super) knots: [usize; 2],
    /// For each order of derivative, the weights of the rise between the knots and of the slope at each.
    weights: [[f64; 3]; 3],
}

impl Stencil {
    fn constant(knot: usize) -> Self {
        Self { knots: [knot; 2], weights: [[0.0; 3]; 3] }
    }

    #[inline(always)]
    pub(super) fn apply(&self, order: usize, values: [f64; 2], slopes: [f64; 2]) -> f64 {
        let [rise, first, second] = self.weights[order];
        let change = rise * (values[1] - values[0]) + first * slopes[0] + second * slopes[1];
        if order == 0 { values[0] + change } else { change }
    }
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Axis {
    /// Not empty, and in order. A time table has a knot twice where it jumps.
    pub(super) knots: Vec<f64>,
    pub(super) extrapolation: Extrapolation,
}

/// Makes one time of those that differ only by rounding, as `0.3` and `0.1 + 0.2` do, so that the table jumps there.
///
/// The library takes times for equal that agree to ten digits. Near 10⁹ s that would swallow whole samples, so beyond
/// plain rounding the gap must also be tiny beside one next to it.
fn close_rounded_jumps(knots: &mut [f64]) {
    let gaps: Vec<f64> = knots.windows(2).map(|pair| pair[1] - pair[0]).collect();
    let is_jump = |index: usize| {
        let size = knots[index].abs().max(knots[index + 1].abs());
        let widest = gaps.iter().take(index + 2).skip(index.saturating_sub(1)).copied().fold(0.0, f64::max);
        gaps[index] <= 8.0 * f64::EPSILON * size || gaps[index] < (1e-10 * size.max(1e-10)).min(1e-6 * widest)
    };
    let jumps: Vec<bool> = (0..gaps.len()).map(is_jump).collect();
    // The last time stays, since it sets the period.
    let closing = jumps.iter().rev().take_while(|&&is_jump| is_jump).count();
    let last = gaps.len();
    let inner = gaps.len() - closing;
    let end = knots[last];
    knots[inner..].fill(end);
    for index in (0..inner).filter(|&index| jumps[index]) {
        knots[index + 1] = knots[index];
    }
}

/// The number of knots near `at` that are before it. Long tables are mostly evenly spaced, so one step of interpolation
/// search comes first.
#[inline]
pub(super) fn count_before(knots: &[f64], at: f64, is_before: impl Fn(f64) -> bool) -> usize {
    if let [low, .., high] = *knots {
        let guess = ((at - low) / (high - low) * (knots.len() - 1) as f64) as usize;
        if let Some(&[left, right]) = knots.get(guess..guess.saturating_add(2))
            && is_before(left)
            && !is_before(right)
        {
            return guess + 1;
        }
    }
    knots.partition_point(|&knot| is_before(knot))
}

impl Axis {
    pub(super) fn new(
        mut knots: Vec<f64>,
        extrapolation: Extrapolation,
        allow_jumps: bool,
        line: &str,
    ) -> Result<Self> {
        let in_order = |pair: &[f64]| pair[0] < pair[1] || (allow_jumps && pair[0] == pair[1]);
        if let Some(index) = knots.windows(2).position(|pair| !in_order(pair)) {
            let rule = if allow_jumps { "must not decrease" } else { "must increase" };
            return Err(format!("its first {line} {rule}, but {} follows {}", knots[index + 1], knots[index]));
        }
        if allow_jumps {
            close_rounded_jumps(&mut knots);
        }
        let axis = Self { knots, extrapolation };
        if axis.is_periodic() && axis.period() <= 0.0 {
            return Err("it is periodic, but its period is zero".to_owned());
        }
        Ok(axis)
    }

    pub(crate) fn bounds(&self) -> [f64; 2] {
        [self.knots[0], self.knots[self.knots.len() - 1]]
    }

    pub(super) fn period(&self) -> f64 {
        self.bounds()[1] - self.bounds()[0]
    }

    pub(super) fn is_periodic(&self) -> bool {
        self.extrapolation == Extrapolation::Periodic && self.knots.len() > 1
    }

    pub(super) fn is_outside(&self, at: f64) -> bool {
        self.knots.len() > 1 && !self.is_periodic() && (at < self.bounds()[0] || at > self.bounds()[1])
    }

    /// The start of the repetition that holds `at`, counted from the table itself.
    pub(super) fn offset(&self, at: f64) -> f64 {
        if self.is_periodic() { ((at - self.knots[0]) / self.period()).floor() * self.period() } else { 0.0 }
    }

    /// The point of a periodic table that stands for `at`. As in the library, a whole number of periods above the
    /// table gives its last row, and below it its first.
    fn wrapped(&self, at: f64) -> f64 {
        let [low, high] = self.bounds();
        if !self.is_periodic() || (low..=high).contains(&at) {
            return at;
        }
        let periods = ((at - low) / self.period()).round();
        // The rounding of the period counts once for each repetition.
        let slack = 2.0 * f64::EPSILON * (at.abs() + periods.abs() * (low.abs() + high.abs()));
        if (at - low - periods * self.period()).abs() <= slack {
            return if at > high { high } else { low };
        }
        (at - self.offset(at)).clamp(low, high)
    }

    /// For an input: both ends belong to the table.
    #[inline(always)]
    pub(super) fn stencil(&self, point: Point, smoothness: Smoothness) -> Result<Stencil> {
        let [low, high] = self.bounds();
        let at = self.wrapped(point.at);
        if at == high && smoothness == Smoothness::Constant {
            return Ok(Stencil::constant(self.knots.len() - 1));
        }
        self.stencil_within_period(
            Point { at, from_left: at == high || (point.from_left && at != low), ..point },
            smoothness,
        )
    }

    #[inline(always)]
    pub(super) fn stencil_within_period(&self, point: Point, smoothness: Smoothness) -> Result<Stencil> {
        let count = self.knots.len();
        let [low, high] = self.bounds();
        if count == 1 {
            return Ok(Stencil::constant(0));
        }
        let passed = if point.from_left {
            count_before(&self.knots, point.at, |knot| knot < point.at - point.slack)
        } else {
            count_before(&self.knots, point.at, |knot| knot <= point.at + point.slack)
        };
        if 0 < passed && passed < count {
            // The slack may choose a segment that the point is just outside of. It must not pass that one's values.
            let at = point.at.clamp(self.knots[passed - 1], self.knots[passed]);
            return Ok(self.between(passed - 1, at, smoothness));
        }
        // The point lies beyond the first or the last knot.
        let end = passed.min(count - 1);
        match self.extrapolation {
            Extrapolation::Forbidden if point.at < low - point.slack || point.at > high + point.slack => {
                Err(format!("{} is outside its range from {low} to {high}, and extrapolation is off", point.at))
            }
            Extrapolation::Linear if smoothness.is_cubic() => {
                // A spline goes on along its tangent at the end.
                let weights = [[0.0, point.at - self.knots[end], 0.0], [0.0, 1.0, 0.0], [0.0; 3]];
                Ok(Stencil { knots: [end; 2], weights })
            }
            Extrapolation::Linear => {
                let first = end.min(count - 2);
                // A jump at the end has no slope to go on with.
                let jumps = self.knots[first] == self.knots[first + 1];
                Ok(if jumps { Stencil::constant(end) } else { self.between(first, point.at, Smoothness::Linear) })
            }
            _ => Ok(Stencil::constant(end)),
        }
    }

    #[inline(always)]
    fn between(&self, first: usize, at: f64, smoothness: Smoothness) -> Stencil {
        let width = self.knots[first + 1] - self.knots[first];
        let s = (at - self.knots[first]) / width;
        let weights = match smoothness {
            Smoothness::Constant => return Stencil::constant(first),
            Smoothness::Linear => [[s, 0.0, 0.0], [1.0 / width, 0.0, 0.0], [0.0; 3]],
            // The cubic Hermite basis.
            _ => [
                [s * s * (3.0 - 2.0 * s), width * s * (1.0 - s) * (1.0 - s), width * s * s * (s - 1.0)],
                [6.0 * s * (1.0 - s) / width, (1.0 - s) * (1.0 - 3.0 * s), s * (3.0 * s - 2.0)],
                [(6.0 - 12.0 * s) / (width * width), (6.0 * s - 4.0) / width, (6.0 * s - 2.0) / width],
            ],
        };
        Stencil { knots: [first, first + 1], weights }
    }
}
