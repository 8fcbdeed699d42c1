//! The solution of `x' = A x + b` for one matrix: `x(τ) = x(0) + Φ(τ) x'(0)`, where `Φ(τ)` integrates `exp(A s)` up
//! to `τ`. `b` enters only through `x'(0)`, so one flow serves all inputs.
//!
//! This is scaling and squaring that keeps its squares. `τ` is split into a remainder so short that a Taylor series
//! converges at once, and hexadecimal digits, whose matrices are tabulated when first needed. The tables hold
//! `exp(A τ) - I`, so that slow modes beside fast ones lose no digits.

use super::spectrum::{balanced, eigenvalues};
use crate::vector::{add_scaled, larger};

/// The most states for which matrices are tabulated.
pub const MOST_STATES: usize = 24;
/// The largest `‖A‖ τ` that is left to the series, and the terms that take it to rounding.
const SERIES_REACH: f64 = 1.0 / 16.0;
pub(super) const MOST_TERMS: usize = 9;
/// The phase, in radians or time constants, that a live mode may advance in one step.
const PHASE: f64 = 0.4;

/// `Φ(τ)` and `exp(A τ) - I`, by columns.
#[derive(Clone)]
struct Leap {
    integral: Vec<f64>,
    change: Vec<f64>,
}

impl Leap {
    fn followed_by(&self, other: &Self, n: usize) -> Self {
        let join = |first: &[f64], second: &[f64]| {
            let mut sum: Vec<f64> = first.iter().zip(second).map(|(a, b)| a + b).collect();
            sum.chunks_mut(n).zip(first.chunks(n)).for_each(|(sum, column)| add_product(sum, &other.change, column));
            sum
        };
        Self { integral: join(&self.integral, &other.integral), change: join(&self.change, &other.change) }
    }
}

/// One eigenvalue, as it bears on the step size.
struct Rate {
    decay: f64,
    /// The steps that resolve it, and its oscillation alone.
    step: f64,
    oscillation_step: f64,
}

pub(super) struct Flow {
    pub matrix: Vec<f64>,
    n: usize,
    norm: f64,
    /// The time that the lowest digit counts, a power of two, and its reciprocal.
    unit: f64,
    per_unit: f64,
    /// Fifteen leaps for each place, and the first of the next.
    leaps: Vec<Leap>,
    /// Slowest first.
    rates: Vec<Rate>,
    /// A step size that recurs, as under a clock, with its leap.
    habit: (f64, Leap),
    /// The last other step size, and how often in a row it came.
    streak: (f64, usize),
}

impl Flow {
    pub fn new(matrix: Vec<f64>, nominals: &[f64]) -> Option<Self> {
        let n = nominals.len();
        let similar = balanced(&matrix, nominals);
        let norm = similar.chunks(n).map(|column| column.iter().map(|value| value.abs()).sum()).fold(1e-30, f64::max);
        let unit = (SERIES_REACH / norm).log2().floor().exp2();
        let mut rates: Vec<_> = (eigenvalues(&similar, n)?.into_iter())
            .map(|value| Rate { decay: -value.re, step: PHASE / value.abs(), oscillation_step: PHASE / value.im.abs() })
            .collect();
        rates.sort_by(|a, b| b.step.total_cmp(&a.step));
        let zero = Leap { integral: vec![0.0; n * n], change: vec![0.0; n * n] };
        let (habit, streak) = ((f64::NAN, zero.clone()), (f64::NAN, 0));
        let mut flow = Self { matrix, n, norm, unit, per_unit: 1.0 / unit, leaps: Vec::new(), rates, habit, streak };
        let mut first = zero;
        flow.fill_leap(&mut first, |flow, series, column| flow.sum_series(series, flow.unit, column), unit);
        flow.leaps.push(first);
        unit.is_normal().then_some(flow)
    }

    /// The longest step, `elapsed` after a restart, in which the solution cannot go somewhere and come back unseen.
    ///
    /// A mode that has died out asks nothing. A lone fast decay is monotone, so it may pass in one step that is short
    /// for the slower modes and for the `interval` between restarts.
    #[inline]
    pub fn longest_step(&self, elapsed: f64, interval: f64) -> f64 {
        let lifetime = 16.0 + 2.0 * self.n as f64;
        let (mut longest, mut slower_step) = (self.unit * (1u64 << 52) as f64, interval);
        for rate in &self.rates {
            if rate.decay * elapsed < lifetime {
                let grown = if rate.decay > 0.0 { larger(0.3 * elapsed, 0.02 * slower_step) } else { 0.0 };
                longest = longest.min(larger(rate.step, grown)).min(rate.oscillation_step);
            }
            slower_step = slower_step.min(rate.step);
        }
        longest
    }

    /// Sets `change = Φ(h) slope` if `h` is a size that recurs. That takes no series.
    #[inline(always)]
    pub fn habitual_change(&mut self, h: f64, slope: &[f64], change: &mut [f64]) -> bool {
        // The ticks of a clock are rounded, so their distances differ a little.
        let is_near = |other: f64| (h - other).abs() * self.norm <= 1e-7 && (h - other).abs() <= 1e-7 * h;
        if !is_near(self.habit.0) {
            self.streak = (h, if is_near(self.streak.0) { self.streak.1 + 1 } else { 0 });
            if self.streak.1 < 2 * self.n {
                return false;
            }
            self.adopt_habit(h);
        }
        let (n, excess) = (change.len(), h - self.habit.0);
        let mut end_slope = [0.0; MOST_STATES];
        add_product(&mut end_slope[..n], &self.habit.1.change, slope);
        (0..n).for_each(|i| change[i] = excess * (slope[i] + end_slope[i]));
        add_product(change, &self.habit.1.integral, slope);
        true
    }

    #[cold]
    fn adopt_habit(&mut self, h: f64) {
        self.tabulate(h);
        let mut leap = std::mem::replace(&mut self.habit.1, Leap { integral: Vec::new(), change: Vec::new() });
        self.fill_leap(&mut leap, |flow, series, column| flow.change(series, h, column), h);
        (self.habit, self.streak.1) = ((h, leap), 0);
    }

    /// Fills a leap of `tau` column by column. `Φ` commutes with `A`, so `Φ` applied to a column of `A` gives a column
    /// of `exp(A τ) - I`.
    fn fill_leap(&self, leap: &mut Leap, apply: impl Fn(&Self, &Series, &mut [f64]), tau: f64) {
        let (n, mut series) = (self.n, Series::new());
        for j in 0..n {
            let unit_vector: [f64; MOST_STATES] = std::array::from_fn(|i| f64::from(i == j));
            for (slope, out) in
                [(&unit_vector[..n], &mut leap.integral), (&self.matrix[j * n..][..n], &mut leap.change)]
            {
                self.expand(slope, tau, &mut series);
                apply(self, &series, &mut out[j * n..][..n]);
            }
        }
    }

    /// Extends the tables to cover times up to `h`.
    #[inline]
    pub fn tabulate(&mut self, h: f64) {
        let places = (64 - ((h * self.per_unit) as u64).leading_zeros()).div_ceil(4) as usize;
        while self.leaps.len() < 15 * places {
            let last = self.leaps.len() - 1;
            self.leaps.push(self.leaps[last].followed_by(&self.leaps[last - last % 15], self.n));
        }
    }

    /// Computes the Taylor series of `Φ(τ) slope` for remainders of times up to `h`.
    #[inline(always)]
    pub fn expand(&self, slope: &[f64], h: f64, series: &mut Series) {
        let (n, reach) = (slope.len(), self.norm * h.min(self.unit));
        series.terms[0][..n].copy_from_slice(slope);
        let (mut count, mut neglected) = (1, 0.5 * reach);
        while count < MOST_TERMS && neglected > 1e-14 {
            let (done, next) = series.terms.split_at_mut(count);
            next[0][..n].fill(0.0);
            add_product(&mut next[0][..n], &self.matrix, &done[count - 1][..n]);
            count += 1;
            neglected *= reach * RECIPROCALS[count];
        }
        series.count = count;
    }

    #[inline(always)]
    fn sum_series(&self, series: &Series, tau: f64, change: &mut [f64]) {
        change.fill(0.0);
        let mut weight = 1.0;
        for (term, reciprocal) in series.terms[..series.count].iter().zip(RECIPROCALS) {
            weight *= tau * reciprocal;
            add_scaled(change, weight, term);
        }
    }

    /// Sets `change = Φ(tau) slope`, for the slope whose `series` is given. The tables must cover `tau`.
    #[inline(always)]
    pub fn change(&self, series: &Series, tau: f64, change: &mut [f64]) {
        let n = change.len();
        let mut digits = (tau * self.per_unit) as i64;
        self.sum_series(series, tau - digits as f64 * self.unit, change);
        let mut place = 0;
        while digits > 0 {
            if digits % 16 > 0 {
                let leap = &self.leaps[place + (digits % 16) as usize - 1];
                let mut added = [0.0; MOST_STATES];
                add_product(&mut added[..n], &leap.integral, &series.terms[0][..n]);
                add_product(&mut added[..n], &leap.change, change);
                add_scaled(change, 1.0, &added);
            }
            (digits, place) = (digits / 16, place + 15);
        }
    }
}

/// `1 / (k + 1)`.
const RECIPROCALS: [f64; MOST_TERMS + 1] =
    [1.0, 0.5, 1.0 / 3.0, 0.25, 0.2, 1.0 / 6.0, 1.0 / 7.0, 0.125, 1.0 / 9.0, 0.1];

/// The vectors `Aᵏ slope`.
pub(super) struct Series {
    terms: [[f64; MOST_STATES]; MOST_TERMS],
    /// Zero until it is expanded.
    pub count: usize,
}

impl Series {
    pub fn new() -> Self {
        Self { terms: [[0.0; MOST_STATES]; MOST_TERMS], count: 0 }
    }
}

/// `out += matrix · vector`, for a square matrix stored by columns.
#[inline(always)]
fn add_product(out: &mut [f64], matrix: &[f64], vector: &[f64]) {
    let n = out.len();
    let (matrix, vector) = (&matrix[..n * n], &vector[..n]);
    for j in 0..n {
        add_scaled(out, vector[j], &matrix[j * n..(j + 1) * n]);
    }
}
