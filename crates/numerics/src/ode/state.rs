//! The solution so far, and the rules on step sizes and errors that all methods share.

use super::scales::{LEAST_SCALE, Scales};
use super::{Failure, Ode, Settings, Statistics};
use crate::vector::{all_finite, combine, index_of_largest, larger, max_norm, rough_exp2, rough_log2};

/// A step may grow by this factor to reach the limit.
const STRETCH: f64 = 1.05;

#[derive(Clone)]
pub(super) struct State {
    pub t: f64,
    pub x: Vec<f64>,
    /// `f(t, x)`, if `has_derivative`.
    pub dx: Vec<f64>,
    pub has_derivative: bool,
    /// The start of the last step. While a step is tried, the two vectors hold its end instead.
    pub other_t: f64,
    pub other_x: Vec<f64>,
    pub other_dx: Vec<f64>,
    /// The error estimate of the last try, in tolerances.
    pub error: Vec<f64>,
    /// The size that one-step methods propose for the next step; zero if unknown.
    pub proposal: f64,
    /// No step has been taken since the last restart.
    pub is_fresh: bool,
    /// Its nominal values are the present scales.
    pub settings: Settings,
    pub scales: Scales,
    /// By state, the share of its size that adds to its scale: one, unless it is unbounded.
    pub shares: Vec<f64>,
    pub statistics: Statistics,
}

/// A step to try.
#[derive(Clone, Copy)]
pub(super) struct Span {
    pub h: f64,
    pub end: f64,
    /// It is shorter than proposed, because of the limit.
    pub is_clipped: bool,
}

impl State {
    pub fn new(mut settings: Settings) -> Self {
        // Below this, error estimates are rounding noise.
        settings.tolerance = settings.tolerance.max(1e-14);
        let zeros = vec![0.0; settings.nominals.len()];
        let mut shares = vec![1.0; zeros.len()];
        for &state in &settings.unbounded {
            // No step can be more accurate than the state is stored.
            shares[state] = (16.0 * f64::EPSILON / settings.tolerance).min(1.0);
        }
        Self {
            scales: Scales::new(&mut settings),
            shares,
            t: 0.0,
            x: zeros.clone(),
            dx: zeros.clone(),
            has_derivative: false,
            other_t: 0.0,
            other_x: zeros.clone(),
            other_dx: zeros.clone(),
            error: zeros,
            proposal: 0.0,
            is_fresh: true,
            settings,
            statistics: Statistics::default(),
        }
    }

    #[inline]
    pub fn ensure_derivative<O: Ode + ?Sized>(&mut self, ode: &mut O) -> Result<(), Failure> {
        if !self.has_derivative {
            self.statistics.evaluations += 1;
            if !(ode.rhs(self.t, &self.x, &mut self.dx) && all_finite(&self.dx)) {
                return Err(Failure::Unusable { state: None });
            }
            self.has_derivative = true;
        }
        Ok(())
    }

    /// The shortest step that the current time resolves.
    #[inline]
    pub fn least_step(&self) -> f64 {
        larger(4.0 * f64::EPSILON * self.t.abs(), 1e-100)
    }

    /// The step nearest to `h` that respects the limits and whose end is a representable time.
    #[inline]
    pub fn span(&self, h: f64, limit: f64) -> Span {
        let h = larger(if h > self.settings.max_step { self.settings.max_step } else { h }, self.least_step());
        let remaining = limit - self.t;
        if remaining <= STRETCH * h && remaining <= larger(self.settings.max_step, h) + self.least_step() {
            return Span { h: remaining, end: limit, is_clipped: remaining < h };
        }
        let end = (self.t + h).min(f64::MAX);
        Span { h: end - self.t, end, is_clipped: false }
    }

    /// Whether the longest step that is allowed, and not the error, limits the next one.
    pub fn is_capped(&self) -> bool {
        self.proposal >= self.settings.max_step
    }

    /// Makes the tried step, whose end is in `other_x` and `other_dx`, the last step.
    #[inline]
    pub fn accept(&mut self, end: f64, has_derivative: bool) {
        std::mem::swap(&mut self.x, &mut self.other_x);
        std::mem::swap(&mut self.dx, &mut self.other_dx);
        self.other_t = self.t;
        self.t = end;
        self.has_derivative = has_derivative;
        self.is_fresh = false;
        self.statistics.steps += 1;
    }

    /// Goes back to the start of the last step, whose derivative must be in `other_dx`.
    pub fn retract(&mut self) {
        std::mem::swap(&mut self.x, &mut self.other_x);
        std::mem::swap(&mut self.dx, &mut self.other_dx);
        self.t = self.other_t;
        self.statistics.steps -= 1;
        self.statistics.rejected_steps += 1;
    }

    /// Scales `error` to tolerances, by the larger end of the tried step, and returns the square of the largest. That
    /// is NaN if the end is not finite.
    #[inline(always)]
    pub fn squared_error(&mut self, n: usize) -> f64 {
        let (error, x, end, nominals) =
            (&mut self.error[..n], &self.x[..n], &self.other_x[..n], &self.settings.nominals[..n]);
        let shares = &self.shares[..n];
        for i in 0..n {
            let allowed = self.settings.tolerance * (shares[i] * larger(x[i].abs(), end[i].abs()) + nominals[i]);
            error[i] = error[i] / allowed + 0.0 * end[i];
        }
        max_norm(error).powi(2)
    }

    /// The error that one state may have at the present point.
    #[inline]
    pub fn allowed_error(&self, state: usize) -> f64 {
        self.settings.tolerance * (self.shares[state] * self.x[state].abs() + self.settings.nominals[state])
    }

    /// The largest `value(i)`, in tolerances, or NaN. A state that has not moved yet has no scale, and counts with one.
    fn norm(&self, value: impl Fn(usize) -> f64) -> f64 {
        let scaled = |i: usize| {
            let has_scale = self.x[i] != 0.0 || self.settings.nominals[i] > LEAST_SCALE;
            value(i).abs() / if has_scale { self.allowed_error(i) } else { self.settings.tolerance }
        };
        (0..self.x.len()).map(scaled).fold(0.0, |most, size| larger(size, most) + 0.0 * size)
    }

    /// A first step for a method of `order`, from the first two derivatives. It has no preferred unit of time.
    pub fn first_step(&mut self, ode: &mut dyn Ode, order: i32, limit: f64) -> f64 {
        let horizon = if limit.is_finite() { limit - self.t } else { self.t.abs().max(1.0) };
        let speed = self.norm(|i| self.dx[i]);
        let probe = (1.0 / speed).min(1e-6 * horizon).max(self.least_step()).min(horizon);
        combine(&mut self.other_x, &self.x, [probe], [&self.dx]);
        self.statistics.evaluations += 1;
        let is_usable = ode.rhs(self.t + probe, &self.other_x, &mut self.other_dx);
        let acceleration = self.norm(|i| self.other_dx[i] - self.dx[i]) / probe;
        if !(is_usable && acceleration.is_finite()) {
            return probe;
        }
        // Each further derivative is taken to be larger by the same rate.
        let rate = acceleration / speed;
        let by_rate = (rate / speed).powf(1.0 / f64::from(order + 1)).min(1.0) / rate;
        // A system at rest tells nothing of what is ahead, so stay below the last step, or well short of the horizon.
        let longest = if self.proposal > 0.0 { self.proposal } else { 1e-3 * horizon };
        (0.5 / acceleration.sqrt()).max(0.5 * by_rate).min(longest).max(self.least_step())
    }

    /// A state whose derivative is not finite here or just ahead. Within a step, NaN spreads to others.
    pub fn unusable_state(&mut self, ode: &mut dyn Ode) -> Option<usize> {
        if self.ensure_derivative(ode).is_ok() {
            let h = 4.0 * self.least_step();
            combine(&mut self.other_x, &self.x, [h], [&self.dx]);
            self.statistics.evaluations += 1;
            ode.rhs(self.t + h, &self.other_x, &mut self.other_dx);
        }
        (if self.has_derivative { &self.other_dx } else { &self.dx }).iter().position(|value| !value.is_finite())
    }

    /// Counts a rejected step, and fails if none shorter is possible. An error of NaN means an unusable point.
    pub fn reject(&mut self, span: Span, error: f64) -> Result<(), Failure> {
        self.statistics.rejected_steps += 1;
        let has_yielded =
            error.is_finite() && self.scales.yield_to(span.h, &self.error, &self.other_x, &mut self.settings.nominals);
        if has_yielded || span.h > 1.5 * self.least_step() {
            return Ok(());
        }
        let worst = index_of_largest(self.error.iter().copied());
        if self.scales.give_up(worst, &mut self.settings.nominals) {
            Ok(())
        } else if error.is_nan() {
            Err(Failure::Unusable { state: None })
        } else {
            Err(Failure::StepTooSmall { state: worst })
        }
    }
}

/// Gustafsson's proportional-integral step-size control, for one-step methods.
#[derive(Clone)]
pub(super) struct Controller {
    /// The exponents of this error and of the one before, for squared errors.
    gains: (f64, f64),
    last_log_error: f64,
}

impl Controller {
    /// `log2` of the safety factor 0.87.
    const SAFETY: f64 = -0.2;
    const LEAST_LOG_ERROR: f64 = -26.0;

    /// For an error estimate that goes as `h^power`; `memory` is the weight of the error before.
    pub fn new(power: f64, memory: f64) -> Self {
        Self { gains: (0.5 * (1.0 / power - 0.75 * memory), 0.5 * memory), last_log_error: Self::LEAST_LOG_ERROR }
    }

    /// The proposal after an accepted step. A clipped step does not shrink it.
    #[inline]
    pub fn accepted(&mut self, span: Span, squared_error: f64, proposal: f64, may_grow: bool) -> f64 {
        let log_error = rough_log2(squared_error);
        let exponent = Self::SAFETY - self.gains.0 * log_error + self.gains.1 * self.last_log_error;
        let h = span.h * rough_exp2(exponent.clamp(-2.0, if may_grow { 3.25 } else { 0.0 }));
        if span.is_clipped {
            return larger(h, proposal);
        }
        self.last_log_error = larger(log_error, Self::LEAST_LOG_ERROR);
        h
    }

    /// The proposal after a rejected step.
    pub fn rejected(&self, span: Span, squared_error: f64) -> f64 {
        let exponent =
            if squared_error.is_nan() { -2.0 } else { Self::SAFETY - self.gains.0 * rough_log2(squared_error) };
        span.h * rough_exp2(exponent.clamp(-3.25, -0.3))
    }
}
