//! Initial value problems, one step at a time, so that an event loop stays in charge.

mod bdf;
mod choice;
mod defect;
mod dense;
mod exact;
mod explicit;
mod krylov;
mod linearization;
mod problem;
mod rosenbrock;
mod scales;
mod state;

use crate::vector::{all_finite, index_of_largest, larger, with_size};
use bdf::Bdf;
use choice::{Choice, Scheme};
use defect::Defect;
use dense::Output;
use exact::{Exact, Restarts};
use explicit::Explicit;
use linearization::{Linearization, Point};
pub use problem::{Direction, Failure, Method, Ode, Settings, Statistics};
use rosenbrock::Rosenbrock;
use state::State;

/// A linear system that has been restarted at its limit this often is taken to be clocked, and stepped exactly.
const CLOCKED_RESTARTS: u32 = 64;
/// Exact steps resolve every lasting oscillation, excited or not. After this many with no restart, the methods that
/// go by the error take over.
const MOST_EXACT_STEPS: u32 = 1000;

/// Next to a corner, the interpolant of an accepted step may be off by this many tolerances.
const MOST_OVERSHOOT: f64 = 10.0;

const LARGE_DENSE: u64 = 300;

/// Integrates one [`Ode`]. Call [`Self::restart`] first, and again whenever the states or the equations jump.
#[derive(Clone)]
pub struct Integrator {
    state: State,
    /// The method of the next step, and that of the last.
    next: Scheme,
    last: Scheme,
    choice: Choice,
    explicit: Explicit,
    /// The others are built when first used.
    linear: Option<Box<Linearization>>,
    rosenbrock: Option<Box<Rosenbrock>>,
    bdf: Option<Box<Bdf>>,
    exact: Option<Box<dyn Exact>>,
    /// Whether `exact` knows the mode that the last restart began.
    is_prepared: bool,
    key: Vec<u64>,
    may_be_exact: bool,
    /// Before this many steps, stiffness is not looked for.
    least_explicit_steps: u64,
    /// Exact steps since the last restart.
    exact_steps: u32,
    restarts: Restarts,
    restarts_at_limit: u32,
    limit: f64,
    defect: Defect,
    is_confined: bool,
}

impl Integrator {
    pub fn new(settings: Settings) -> Self {
        let next = match settings.method {
            Method::Auto | Method::RungeKutta => Scheme::Explicit,
            Method::Rosenbrock => Scheme::Rosenbrock,
            Method::Bdf => Scheme::Bdf,
        };
        Self {
            next,
            last: next,
            choice: Choice::new(),
            explicit: Explicit::new(settings.nominals.len()),
            linear: None,
            rosenbrock: None,
            bdf: None,
            exact: None,
            is_prepared: false,
            key: Vec::new(),
            defect: Defect::default(),
            is_confined: false,
            may_be_exact: settings.method == Method::Auto && exact::applies_to(&settings),
            least_explicit_steps: match settings.nominals.len() as u64 {
                _ if settings.method != Method::Auto => u64::MAX,
                // About as many steps as one factorization of a large, full matrix costs.
                states if settings.is_dense && states > LARGE_DENSE => states * states / 200,
                _ => 0,
            },
            exact_steps: 0,
            restarts: Restarts::default(),
            restarts_at_limit: 0,
            limit: f64::NAN,
            state: State::new(settings),
        }
    }

    /// Goes on from `x` at `t`. Passing the `derivative` there saves an evaluation.
    pub fn restart(&mut self, t: f64, x: &[f64], derivative: Option<&[f64]>) {
        if !self.state.is_fresh && self.state.settings.method == Method::Auto {
            self.choose_after_restart(t);
        }
        let state = &mut self.state;
        with_size!(x.len(), n => {
            state.x[..n].copy_from_slice(&x[..n]);
            state.has_derivative = derivative.is_some_and(|derivative| {
                state.dx[..n].copy_from_slice(&derivative[..n]);
                all_finite(&derivative[..n])
            });
        });
        if state.scales.is_learning() {
            state.scales.observe(&state.x, &mut state.settings.nominals);
        }
        state.t = t;
        state.other_t = t;
        self.restarts.latest = t;
        state.is_fresh = true;
        self.is_prepared = false;
        self.exact_steps = 0;
        if let Some(linear) = &mut self.linear {
            linear.is_known = false;
        }
        if let Some(bdf) = &mut self.bdf {
            bdf.has_history = false;
        }
    }

    /// The derivative at the end of the last step is not to be trusted.
    pub fn forget_derivative(&mut self) {
        self.state.has_derivative = false;
    }

    pub fn set_max_step(&mut self, h: f64) {
        self.state.settings.max_step = h;
    }

    /// Gives up the last step from `t` on, and goes on from there with a step of at most `h`.
    pub fn shorten(&mut self, t: f64, h: f64) {
        let mut x = self.state.x.clone();
        self.interpolate(t, &mut x);
        // A state that sets off from zero at a corner must not keep the dip before it, and pass that on to others.
        for (i, value) in x.iter_mut().enumerate().filter(|&(i, _)| self.state.other_x[i] == 0.0) {
            *value = self.confined(i, *value);
        }
        self.restart(t, &x, None);
        self.state.proposal = h;
        self.state.statistics.rejected_steps += 1;
    }

    /// Takes one step and returns the time reached. That is never past `limit`, and is exactly `limit` in the end.
    ///
    /// After a failure, the time and the states are those from before the call.
    #[inline]
    pub fn step<O: Ode>(&mut self, ode: &mut O, limit: f64) -> Result<f64, Failure> {
        let state = &mut self.state;
        state.other_t = state.t;
        self.limit = limit;
        self.is_confined = false;
        if limit > state.t {
            if state.x.is_empty() {
                state.accept(state.span(f64::INFINITY, limit).end, false);
            } else if let Err(failure) = self.advance(ode, limit) {
                self.fall_back(ode, limit, failure)?;
            }
            if self.state.scales.is_learning() {
                self.learn_scales(ode);
            }
        }
        Ok(self.state.t)
    }

    #[inline]
    fn learn_scales(&mut self, ode: &mut dyn Ode) {
        let State { t, x, other_t, other_x, scales, settings, statistics, .. } = &mut self.state;
        scales.observe(x, &mut settings.nominals);
        let evaluations = scales.measure_noise(ode, (*other_t, other_x), (*t, x));
        if evaluations > 0 {
            statistics.evaluations += evaluations;
            scales.observe(x, &mut settings.nominals);
        }
    }

    /// By state, a size that is well above its noise: its nominal value, or one learned from the solution so far. The
    /// number changes whenever the sizes do.
    #[inline]
    pub fn sizes(&self) -> (u64, &[f64]) {
        (self.state.scales.version, &self.state.scales.sizes)
    }

    /// The state that moved by the most tolerances in the last step.
    pub fn fastest_state(&self) -> Option<usize> {
        let state = &self.state;
        let moves = (0..state.x.len()).map(|i| (state.x[i] - state.other_x[i]) / state.allowed_error(i));
        (!state.x.is_empty()).then(|| index_of_largest(moves))
    }

    /// The error that a step may make in one state.
    pub fn allowed_error(&self, state: usize) -> f64 {
        self.state.allowed_error(state)
    }

    fn advance<O: Ode>(&mut self, ode: &mut O, limit: f64) -> Result<(), Failure> {
        self.last = self.next;
        let state = &mut self.state;
        if self.next == Scheme::Explicit {
            self.explicit.step(ode, state, limit)?;
            // A step that ends at the limit was not held back by stability.
            let is_watched = state.statistics.steps >= self.least_explicit_steps && state.t < limit;
            if is_watched && self.choice.wants_stiffness(state.statistics.steps) {
                let stiffness = self.explicit.squared_stiffness(state);
                if self.choice.is_unstable(stiffness) && self.retract_if_unstable(ode) {
                    self.leave_explicit();
                    return self.advance(ode, limit);
                } else if self.choice.is_stiff(stiffness, self.state.is_capped()) {
                    self.leave_explicit();
                }
            }
            return Ok(());
        }
        if self.next == Scheme::Exact {
            let linear = self.linear.get_or_insert_with(|| Box::new(Linearization::new(ode, &state.settings)));
            let exact = self.exact.get_or_insert_with(|| exact::new(&state.settings));
            state.ensure_derivative(ode)?;
            if !self.is_prepared {
                self.key.clear();
                let key = ode.mode(&mut self.key).then_some(&self.key[..]);
                self.is_prepared = exact.prepare(ode, key, state, linear);
            }
            self.may_be_exact = self.is_prepared;
            self.exact_steps += 1;
            if self.may_be_exact && self.exact_steps < MOST_EXACT_STEPS {
                return exact.step(ode, state, self.restarts, limit);
            }
            self.change_to(Scheme::Explicit);
            self.state.proposal = 0.0;
            return self.advance(ode, limit);
        }
        self.advance_stiff(ode, limit)
    }

    fn advance_stiff(&mut self, ode: &mut dyn Ode, limit: f64) -> Result<(), Failure> {
        let (n, state) = (self.state.x.len(), &mut self.state);
        let linear = self.linear.get_or_insert_with(|| Box::new(Linearization::new(ode, &state.settings)));
        if linear.iterates_in_vain() {
            **linear = Linearization::whole(ode, &state.settings);
            self.bdf = None;
        }
        if linear.is_iterative() {
            self.next = Scheme::Bdf;
            self.last = Scheme::Bdf;
        }
        if self.next == Scheme::Bdf {
            self.bdf.get_or_insert_with(|| Box::new(Bdf::new(n))).step(ode, state, linear, limit)?;
        } else {
            self.rosenbrock.get_or_insert_with(|| Box::new(Rosenbrock::new(n))).step(ode, state, linear, limit)?;
        }
        // The local Jacobian does not show how stiff the whole is, so it gives no reason to leave.
        if state.settings.method == Method::Auto && !linear.is_iterative() {
            let next = self.choice.after_stiff_step(self.next, state.t - state.other_t, linear, &state.statistics);
            self.change_to(next);
        }
        Ok(())
    }

    /// Lets the other methods try what one could not do. If none can, the first failure stands.
    #[cold]
    fn fall_back<O: Ode>(&mut self, ode: &mut O, limit: f64, failure: Failure) -> Result<(), Failure> {
        let failed = self.last;
        self.state.proposal = 0.0;
        let others = [Scheme::Bdf, Scheme::Rosenbrock, Scheme::Explicit];
        let is_automatic = self.state.settings.method == Method::Auto;
        for scheme in others.into_iter().filter(|&other| is_automatic && other != failed) {
            self.choice.begin_stint(&self.state.statistics);
            self.change_to(scheme);
            if self.advance(ode, limit).is_ok() {
                return Ok(());
            }
            self.state.proposal = 0.0;
        }
        Err(match failure {
            Failure::Unusable { .. } => Failure::Unusable { state: self.state.unusable_state(ode) },
            other => other,
        })
    }

    /// Undoes the last explicit step if the Jacobian at its start shows it to be unstable.
    #[cold]
    fn retract_if_unstable(&mut self, ode: &mut dyn Ode) -> bool {
        let state = &mut self.state;
        let linear = self.linear.get_or_insert_with(|| Box::new(Linearization::new(ode, &state.settings)));
        let start = Point { t: state.other_t, x: &state.other_x, dx: &state.other_dx };
        let is_unstable = linear.update(ode, start, &state.settings, &mut state.statistics)
            && self.choice.confirms_unstable(state.t - state.other_t, linear);
        if is_unstable {
            state.retract();
        }
        is_unstable
    }

    #[cold]
    fn leave_explicit(&mut self) {
        self.choice.begin_stint(&self.state.statistics);
        self.change_to(match &self.linear {
            _ if self.may_be_exact && self.exact_steps < MOST_EXACT_STEPS => Scheme::Exact,
            Some(linear) => self.choice.stiff_scheme(Scheme::Explicit, linear),
            None => Scheme::Bdf,
        });
    }

    #[inline]
    fn choose_after_restart(&mut self, t: f64) {
        self.restarts.longest_interval = larger(t - self.restarts.latest, self.restarts.longest_interval);
        match (self.next, &self.linear) {
            (Scheme::Rosenbrock | Scheme::Bdf, Some(linear)) if !self.may_be_exact && !linear.is_iterative() => {
                self.choice.end_stretch(self.next);
                self.change_to(self.choice.stiff_scheme(self.next, linear));
            }
            (Scheme::Rosenbrock | Scheme::Bdf, _) if self.may_be_exact => self.change_to(Scheme::Exact),
            (Scheme::Explicit, _) if self.may_be_exact && t == self.limit => {
                self.restarts_at_limit = self.restarts_at_limit.saturating_add(1);
                if self.restarts_at_limit >= CLOCKED_RESTARTS {
                    self.change_to(Scheme::Exact);
                }
            }
            _ => {}
        }
    }

    fn change_to(&mut self, scheme: Scheme) {
        if scheme != self.next {
            self.next = scheme;
            self.state.statistics.method_changes += 1;
            if let Some(bdf) = &mut self.bdf {
                bdf.has_history = false;
            }
        }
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

    /// Says whether to take the overshoot out of the last step's interpolant, where that is near the tolerance. Gives
    /// the choice before.
    ///
    /// A polynomial dips below zero before it follows a state that sets off from there, and the model may be undefined
    /// in that dip.
    pub fn confine_interpolant(&mut self, is_confined: bool) -> bool {
        std::mem::replace(&mut self.is_confined, is_confined)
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
        } else if self.is_confined {
            self.write_confined(t, output);
        } else {
            match (self.last, &mut self.exact, &self.rosenbrock, &self.bdf) {
                (Scheme::Exact, Some(exact), ..) => exact.interpolate(state, t, output),
                (Scheme::Rosenbrock, _, Some(rosenbrock), _) => rosenbrock.interpolate(state, t, output),
                (Scheme::Bdf, .., Some(bdf)) => bdf.interpolate(state, t, output),
                _ => self.explicit.interpolate(state, t, output),
            }
        }
    }

    #[cold]
    fn write_confined(&mut self, t: f64, output: Output) {
        let mut x = self.state.x.clone();
        self.is_confined = false;
        self.interpolate(t, &mut x);
        self.is_confined = true;
        for (i, value) in x.iter_mut().enumerate() {
            *value = self.confined(i, *value);
        }
        output.copy(&x);
    }

    /// The nearest value between the ends of the last step, if the rest may be the interpolant's error.
    fn confined(&self, i: usize, value: f64) -> f64 {
        let (start, end) = (self.state.other_x[i], self.state.x[i]);
        let between = value.max(start.min(end)).min(start.max(end));
        if (between - value).abs() <= MOST_OVERSHOOT * self.state.allowed_error(i) { between } else { value }
    }
}
