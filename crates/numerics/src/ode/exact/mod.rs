//! Exact steps for a small system that is linear and autonomous between restarts, and returns to a few matrices.
//!
//! Stiffness costs such a step nothing. States that only integrate a function of the others (see
//! [`Settings::integrals`](super::Settings::integrals)) follow by quadrature on Lobatto's four points, with error
//! control; the third point is skipped when two and the end already agree.

mod flow;
mod spectrum;

use super::dense::Output;
use super::linearization::{Linearization, Point};
use super::state::{Controller, Span, State};
use super::{Failure, Ode, Settings};
use crate::vector::{add_scaled, all_finite, with_size};
use flow::{Flow, MOST_STATES, Series};

/// More matrices than this do not recur enough to repay their tables.
const MOST_MODES: usize = 96;
/// Entries that differ by less than this fraction are the same but for rounding.
const SAME_ENTRY: f64 = 1e-11;
const NODES: [f64; 2] = [0.276_393_202_250_021, 0.723_606_797_749_979];

pub(super) struct Exact {
    flows: Vec<Flow>,
    /// The flow of each key that the system has given.
    keys: Vec<(u64, usize)>,
    /// The flow since the last restart, once `is_current`.
    flow: usize,
    pub is_current: bool,
    matrix: Vec<f64>,
    /// The derivative at the start of the step, with zeros for the integrals, and its series.
    slope: [f64; MOST_STATES],
    series: Series,
    /// For each integral, its derivative over the step in Newton's form on the nodes 0, 1 and the first inner one.
    integrands: Vec<[f64; 4]>,
    controller: Controller,
}

/// When the last restart was, and how far apart restarts have been at most.
#[derive(Clone, Copy, Default)]
pub(super) struct Restarts {
    pub latest: f64,
    pub longest_interval: f64,
}

impl Exact {
    pub fn applies_to(settings: &Settings) -> bool {
        settings.linear && settings.autonomous && settings.nominals.len() <= MOST_STATES
    }

    pub fn new(settings: &Settings) -> Self {
        Self {
            flows: Vec::new(),
            keys: Vec::new(),
            flow: 0,
            is_current: false,
            matrix: vec![0.0; settings.nominals.len().pow(2)],
            slope: [0.0; MOST_STATES],
            series: Series::new(),
            integrands: vec![[0.0; 4]; settings.integrals.len()],
            controller: Controller::new(4.0, 0.0),
        }
    }

    /// Finds the flow of the current mode. False if there is none to be had, now or later.
    #[inline]
    pub fn prepare<O: Ode>(&mut self, ode: &mut O, state: &mut State, linear: &mut Linearization) -> bool {
        if !self.is_current {
            let key = ode.mode();
            let known = key.and_then(|key| self.keys.iter().find(|entry| entry.0 == key)).map(|entry| entry.1);
            let Some(flow) = known.or_else(|| self.identify(ode, state, linear, key)) else { return false };
            (self.flow, self.is_current) = (flow, true);
        }
        true
    }

    fn identify(
        &mut self,
        ode: &mut dyn Ode,
        state: &mut State,
        linear: &mut Linearization,
        key: Option<u64>,
    ) -> Option<usize> {
        let point = Point { t: state.t, x: &state.x, dx: &state.dx };
        linear.is_linear = true;
        let is_known = linear.update(ode, point, &state.settings, &mut state.statistics);
        linear.is_linear = linear.is_constant;
        is_known.then_some(())?;
        linear.pattern.expand(&linear.values, &mut self.matrix);
        for column in self.matrix.chunks_mut(state.x.len()) {
            state.settings.integrals.iter().for_each(|&row| column[row] = 0.0);
        }
        let is_same =
            |flow: &Flow| flow.matrix.iter().zip(&self.matrix).all(|(a, b)| (a - b).abs() <= SAME_ENTRY * a.abs());
        let flow = self.flows.iter().position(is_same).unwrap_or(self.flows.len());
        if flow == self.flows.len() {
            (flow < MOST_MODES).then_some(())?;
            self.flows.push(Flow::new(self.matrix.clone(), &state.settings.nominals)?);
        }
        // Keys may tell apart more than the matrix does, so their number needs a bound of its own.
        self.keys.extend(key.filter(|_| self.keys.len() < 2 * MOST_MODES).map(|key| (key, flow)));
        Some(flow)
    }

    /// Takes a step, after [`Self::prepare`].
    pub fn step(
        &mut self,
        ode: &mut dyn Ode,
        state: &mut State,
        restarts: Restarts,
        limit: f64,
    ) -> Result<(), Failure> {
        let longest = self.flows[self.flow].longest_step(state.t - restarts.latest, restarts.longest_interval);
        if state.proposal == 0.0 {
            state.proposal = state.first_step(ode, 4, limit);
        }
        let mut may_grow = true;
        loop {
            let mut span = state.span(state.proposal.min(longest), limit);
            span.is_clipped |= longest < state.proposal;
            let error = with_size!(state.x.len(), n => self.attempt(ode, state, span, n));
            if error <= 1.0 {
                state.proposal = self.controller.accepted(span, error, state.proposal, may_grow);
                state.accept(span.end, !self.integrands.is_empty());
                state.statistics.exact_steps += 1;
                return Ok(());
            }
            state.reject(span, error)?;
            state.proposal = self.controller.rejected(span, error);
            may_grow = false;
        }
    }

    /// Tries a step and returns the squared error of the integrals, or NaN.
    #[inline(always)]
    fn attempt(&mut self, ode: &mut dyn Ode, state: &mut State, Span { h, end, .. }: Span, n: usize) -> f64 {
        self.slope[..n].copy_from_slice(&state.dx[..n]);
        state.settings.integrals.iter().for_each(|&i| self.slope[i] = 0.0);
        self.series.count = 0;
        if self.integrands.is_empty()
            && self.flows[self.flow].habitual_change(h, &self.slope[..n], &mut state.other_x[..n])
        {
            add_scaled(&mut state.other_x[..n], 1.0, &state.x);
        } else {
            self.states_at(&state.x, h, h, &mut state.other_x[..n]);
        }
        if self.integrands.is_empty() {
            return if all_finite(&state.other_x[..n]) { 0.0 } else { f64::NAN };
        }

        // The end is evaluated last, if one inner node proves enough, so that the caller can use what that computes.
        let (mut point, mut inner) = ([0.0; MOST_STATES], [0.0; MOST_STATES]);
        let mut error = f64::NAN;
        for (round, node) in NODES.into_iter().enumerate() {
            self.states_at(&state.x, node * h, h, &mut point[..n]);
            state.statistics.evaluations += 2;
            if !(ode.rhs(state.t + node * h, &point[..n], &mut inner[..n])
                && ode.rhs(end, &state.other_x, &mut state.other_dx))
            {
                return f64::NAN;
            }
            state.error[..n].fill(0.0);
            for (integrand, &i) in self.integrands.iter_mut().zip(&state.settings.integrals) {
                let (start, rise) = (state.dx[i], state.other_dx[i] - state.dx[i]);
                let bend = (inner[i] - start - node * rise) * (1.0 / (node * (node - 1.0)));
                // The error is what the last term adds. The first round must pass by a wide margin.
                if round == 0 {
                    *integrand = [start, rise, bend, 0.0];
                    state.error[i] = h * bend;
                } else {
                    integrand[3] = (bend - integrand[2]) * (1.0 / (NODES[1] - NODES[0]));
                    state.error[i] = 0.1 * h * integrand[3];
                }
                state.other_x[i] = state.x[i] + h * integrate(integrand, 1.0);
            }
            error = state.squared_error(n);
            if error <= 1.0 {
                // The first round's estimate says nothing against a longer step with two rounds.
                return if round == 0 { error * 1e-4 } else { error };
            }
        }
        error
    }

    /// The linear states at `tau` into a step of `h` from `start`.
    #[inline(always)]
    fn states_at(&mut self, start: &[f64], tau: f64, h: f64, x: &mut [f64]) {
        let flow = &mut self.flows[self.flow];
        if self.series.count == 0 {
            flow.tabulate(h);
            flow.expand(&self.slope[..x.len()], h, &mut self.series);
        }
        flow.change(&self.series, tau, x);
        add_scaled(x, 1.0, start);
    }

    pub fn interpolate(&mut self, state: &State, t: f64, output: Output) {
        let (tau, h) = (t - state.other_t, state.t - state.other_t);
        let mut x = [0.0; MOST_STATES];
        with_size!(state.x.len(), n => {
            self.states_at(&state.other_x, tau, h, &mut x[..n]);
            for (integrand, &i) in self.integrands.iter().zip(&state.settings.integrals) {
                x[i] += h * integrate(integrand, tau / h);
            }
            output.copy(&x[..n]);
        });
    }
}

/// The integral from 0 to `s` of `a + b s + c s (s - 1) + d s (s - 1) (s - NODES[0])`.
#[inline(always)]
fn integrate(&[a, b, c, d]: &[f64; 4], s: f64) -> f64 {
    let (linear, square) = (b - c + d * NODES[0], c - d * (1.0 + NODES[0]));
    s * (a + s * (0.5 * linear + s * (square * (1.0 / 3.0) + s * 0.25 * d)))
}
