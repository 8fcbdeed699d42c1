//! Initial value problems, one step at a time, so that an event loop stays in charge.

mod dense;
mod explicit;
mod problem;
mod state;

use dense::Output;
use explicit::Explicit;
pub use problem::{Failure, Method, Ode, Settings, Statistics};
use state::State;

/// Integrates one [`Ode`]. Call [`Self::restart`] first, and again whenever the states or the equations jump.
pub struct Integrator {
    state: State,
    explicit: Explicit,
}

impl Integrator {
    pub fn new(settings: Settings) -> Self {
        Self { explicit: Explicit::new(settings.nominals.len()), state: State::new(settings) }
    }

    /// Goes on from `x` at `t`. Passing the `derivative` there saves an evaluation.
    #[inline]
    pub fn restart(&mut self, t: f64, x: &[f64], derivative: Option<&[f64]>) {
        let state = &mut self.state;
        (state.t, state.other_t) = (t, t);
        state.x.copy_from_slice(x);
        state.has_derivative = derivative.is_some_and(crate::vector::all_finite);
        if let Some(derivative) = derivative {
            state.dx.copy_from_slice(derivative);
        }
        (state.is_fresh, state.evaluated_at_end) = (true, false);
    }

    /// Takes one step and returns the time reached. That is never past `limit`, and is exactly `limit` in the end.
    ///
    /// After a failure, the time and the states are those from before the call.
    #[inline]
    pub fn step<O: Ode>(&mut self, ode: &mut O, limit: f64) -> Result<f64, Failure> {
        let state = &mut self.state;
        (state.other_t, state.evaluated_at_end) = (state.t, false);
        if limit > state.t {
            if state.x.is_empty() {
                state.accept(state.span(f64::INFINITY, limit).end, false);
            } else {
                self.explicit.step(ode, state, limit)?;
            }
        }
        Ok(self.state.t)
    }

    /// The end of the last step.
    #[inline]
    pub fn time(&self) -> f64 {
        self.state.t
    }

    /// The start of the last step.
    #[inline]
    pub fn previous_time(&self) -> f64 {
        self.state.other_t
    }

    /// The states at [`Self::time`].
    #[inline]
    pub fn states(&self) -> &[f64] {
        &self.state.x
    }

    /// Whether the last step's last call of [`Ode::rhs`] was at its end, so that what that computed is current.
    #[inline]
    pub fn evaluated_at_end(&self) -> bool {
        self.state.evaluated_at_end
    }

    /// Writes the states at a time within the last step. At its ends they are exact; outside, those of the nearer end.
    #[inline]
    pub fn interpolate(&mut self, t: f64, x: &mut [f64]) {
        self.write(t, Output { states: None, values: x });
    }

    /// Like [`Self::interpolate`], but sets only `x[i]` for each `i` in `states`.
    #[inline]
    pub fn interpolate_states(&mut self, t: f64, states: &[usize], x: &mut [f64]) {
        self.write(t, Output { states: Some(states), values: x });
    }

    pub fn statistics(&self) -> &Statistics {
        &self.state.statistics
    }

    fn write(&mut self, t: f64, output: Output) {
        let state = &self.state;
        if t >= state.t || state.t == state.other_t {
            output.copy(&state.x);
        } else if t <= state.other_t {
            output.copy(&state.other_x);
        } else {
            self.explicit.interpolate(state, t, output);
        }
    }
}
