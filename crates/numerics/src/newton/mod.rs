//! Nonlinear systems that are solved again and again from a good guess.
//!
//! The usual call is a few chord iterations on the factorization of an earlier call. When those do not contract,
//! damped Newton takes over, and then the searches of [`rescue`]. Unknowns are measured against their size and
//! nominal value, residuals against the terms of their Jacobian row.

mod nearer;
mod rescue;

use crate::jacobian::Colouring;
use crate::vector::{all_finite, combine, copy, larger};
use crate::{LinearSolver, Pattern};

/// The relative correction at which to stop: far below the increments of finite differences taken outside.
const TOLERANCE: f64 = 1e-12;
/// The largest correction that is put down to rounding, when a fresh Jacobian cannot reduce it.
const WORST_NOISE: f64 = 1e-7;
/// A scaled residual that is as good as zero, however ill-conditioned the system.
const ROUNDING: f64 = 8.0 * f64::EPSILON;
/// The scaled residual that counts as a solution where the Jacobian is singular.
const SINGULAR_TOLERANCE: f64 = 1e-12;
/// Below this fraction of its nominal value, an unknown's accuracy is absolute.
const SMALL: f64 = 0.01;
/// An unknown that changes no residual by this fraction, over its own size, is differenced over more than that.
const FAINT: f64 = 1e-5;
/// A correction below this should all but vanish in one iteration. If it does not, increments shrink by the second number.
const NEAR: f64 = 1e-4;
const FINE: f64 = 1e-3;
/// The scaled residual and the correction at which an ill-conditioned system is solved, if no step improves on them.
const STALLED: (f64, f64) = (1e-9, 1e-5);
/// A first step that leaves more than this share of itself began outside the root's own basin. Far from all roots of
/// a polynomial, it leaves a quarter or more.
const LOCAL_CONTRACTION: f64 = 0.2;
/// A root this near to the guess, relative to the size of the unknowns, is on the guess's branch.
const SAME_BRANCH: f64 = 1e-5;
/// Within this distance of the last point tried, relative to the size of the unknowns, its Jacobian is believed.
const SAME_JACOBIAN: f64 = 0.25;
const MOST_ITERATIONS: usize = 150;
const MOST_BRIEF_ITERATIONS: usize = 30;
const LEAST_DAMPING: f64 = 1e-10;

/// A square system `r(x) = 0`.
pub trait Equations {
    /// Computes the residuals. False, or a value that is not finite, marks `x` as outside the domain.
    fn residual(&mut self, x: &[f64], residual: &mut [f64]) -> bool;

    /// Computes exactly the sum of these columns of `∂r/∂x`, at the point of the last [`Self::residual`]. False asks for
    /// finite differences.
    fn tangent(&mut self, _unknowns: &[u32], _rates: &mut [f64]) -> bool {
        false
    }
}

impl<F: FnMut(&[f64], &mut [f64]) -> bool> Equations for F {
    fn residual(&mut self, x: &[f64], residual: &mut [f64]) -> bool {
        self(x, residual)
    }
}

/// Why no solution was found.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NewtonFailure {
    /// The residuals could not be computed at any point tried.
    Unusable,
    /// The Jacobian is singular at the best point.
    Singular,
    NoConvergence,
}

/// A solver for one system, which remembers its last factorization.
#[derive(Clone)]
pub struct Newton {
    linear: LinearSolver,
    colouring: Option<Colouring>,
    jacobian: Vec<f64>,
    is_factored: bool,
    /// What the last Jacobian cost, in residual calls.
    jacobian_cost: usize,
    most_iterations: usize,
    /// The correction that rounding recently made it impossible to get below.
    noise: f64,
    nominals: Vec<f64>,
    /// By unknown, the factor on its increment in finite differences.
    magnifications: Vec<f64>,
    /// Finite differences have proved too rough, so the Jacobian is exact or, failing that, has finer increments.
    has_rough_differences: bool,
    bounds: Vec<(f64, f64)>,
    /// Whether the search is held within the bounds that `start` meets.
    is_bounded: bool,
    start: Vec<f64>,
    /// Whether the last search left the neighbourhood of its guess.
    has_leapt: bool,
    /// Whether the Jacobian's determinant is negative: on the branch being followed, and in the factorization.
    branch_sign: Option<bool>,
    sign: Option<bool>,
    residual: Vec<f64>,
    residual_weights: Vec<f64>,
    /// What to subtract from the current point.
    correction: Vec<f64>,
    trial: Vec<f64>,
    trial_residual: Vec<f64>,
    trial_correction: Vec<f64>,
    rescue: Option<Box<rescue::Rescue>>,
    evaluations: u64,
    jacobians: u64,
}

impl Newton {
    /// A solver whose Jacobian has `pattern`, with nominal values of one and no bounds.
    pub fn new(pattern: Pattern) -> Self {
        let n = pattern.size();
        Self {
            jacobian: vec![0.0; pattern.nonzeros()],
            linear: LinearSolver::new(pattern),
            colouring: None,
            is_factored: false,
            jacobian_cost: 1,
            most_iterations: MOST_ITERATIONS,
            noise: 0.0,
            nominals: vec![1.0; n],
            magnifications: vec![1.0; n],
            has_rough_differences: false,
            bounds: vec![(f64::NEG_INFINITY, f64::INFINITY); n],
            is_bounded: true,
            start: vec![0.0; n],
            has_leapt: false,
            branch_sign: None,
            sign: None,
            residual: vec![0.0; n],
            residual_weights: vec![1.0; n],
            correction: vec![0.0; n],
            trial: vec![0.0; n],
            trial_residual: vec![0.0; n],
            trial_correction: vec![0.0; n],
            rescue: None,
            evaluations: 0,
            jacobians: 0,
        }
    }

    /// Sets the typical size and the range of one unknown. A nominal value that is zero or not finite counts as one.
    ///
    /// Bounds steer the search and choose among roots. A bound that the guess violates is ignored, and a root outside
    /// the bounds is returned if none is found within: whether that is an error is for the caller to say.
    pub fn describe(&mut self, unknown: usize, nominal: f64, min: f64, max: f64) {
        self.nominals[unknown] = if nominal.is_normal() { nominal.abs() } else { 1.0 };
        self.bounds[unknown] = (min, max);
    }

    /// Improves the guess `x` to a solution or, on failure, to the best point found.
    ///
    /// Either way the last residual call was at the returned `x`, so whatever it computes on the side is current.
    pub fn solve<E: Equations>(&mut self, equations: &mut E, x: &mut [f64]) -> Result<(), NewtonFailure> {
        let mut outcome = Ok(());
        let is_first = self.jacobians == 0;
        let has_converged = self.converge(equations, x);
        if !has_converged {
            outcome = self.rescue(equations, x);
            self.has_leapt = self.is_far_from_guess(x);
            self.sign = self.is_factored.then(|| self.linear.is_determinant_negative());
        }
        if outcome.is_ok() && self.has_leapt && (is_first || !has_converged) {
            self.prefer_nearer_root(equations, x);
        }
        // The caller takes whatever root there is, so that is on the branch from now on.
        self.branch_sign = self.sign;
        outcome
    }

    /// Like [`Self::solve`] without the costly searches, for callers that have a cheaper remedy, such as a shorter
    /// step. On failure `x` is the guess again.
    pub fn solve_nearby<E: Equations>(&mut self, equations: &mut E, x: &mut [f64]) -> bool {
        let converged = self.converge(equations, x);
        if !converged {
            copy(x, &self.start);
            self.is_factored = false;
        }
        converged
    }

    /// Whether the last solution may lie on another branch than its guess: the first step did not contract as it does
    /// near a root, or the Jacobian's determinant has changed its sign, as it does between neighbouring roots.
    #[inline]
    pub fn has_leapt(&self) -> bool {
        self.has_leapt
    }

    /// Says whether to give up early on a guess that proves poor.
    #[inline]
    pub fn keep_brief(&mut self, is_brief: bool) {
        self.most_iterations = if is_brief { MOST_BRIEF_ITERATIONS } else { MOST_ITERATIONS };
    }

    /// Chooses between [`Equations::tangent`] and finite differences, and gives the choice before.
    pub fn use_exact_jacobians(&mut self, is_exact: bool) -> bool {
        // What passed for rounding may have been the fault of the Jacobian.
        self.is_factored = false;
        self.noise = 0.0;
        std::mem::replace(&mut self.has_rough_differences, is_exact)
    }

    /// The residuals at `x` against the terms of their rows of the Jacobian, or NaN. The last evaluation is at `x`.
    pub fn backward_error(&mut self, equations: &mut dyn Equations, x: &[f64]) -> f64 {
        let is_usable = self.evaluate(equations, x) && self.update_jacobian(equations, x);
        if is_usable && self.evaluate(equations, x) { self.merit(&self.residual) } else { f64::NAN }
    }

    /// Factors the exact Jacobian at the point of the last evaluation, for [`Self::solve_linearized`]. Later chord
    /// iterations use it too.
    pub fn linearize(&mut self, equations: &mut dyn Equations) -> bool {
        self.jacobians += 1;
        self.is_factored = self.factor_exact_jacobian(equations);
        self.sign = self.is_factored.then(|| self.linear.is_determinant_negative());
        self.is_factored
    }

    /// Divides by the Jacobian, after [`Self::linearize`] has succeeded.
    #[inline]
    pub fn solve_linearized(&mut self, right: &mut [f64]) {
        self.linear.solve(right);
    }

    /// The residuals at the point last returned by [`Self::solve`].
    pub fn residuals(&self) -> &[f64] {
        &self.residual
    }

    /// A residual relative to the size of its equation's terms, to rank equations after a failure.
    pub fn scaled_residual(&self, equation: usize) -> f64 {
        self.residual[equation] * self.residual_weights[equation]
    }

    /// The number of residual calls so far, those for finite differences included.
    pub fn evaluations(&self) -> u64 {
        self.evaluations
    }

    /// The number of Jacobians so far.
    pub fn jacobians(&self) -> u64 {
        self.jacobians
    }

    fn converge<E: Equations>(&mut self, equations: &mut E, x: &mut [f64]) -> bool {
        copy(&mut self.start, x);
        self.is_bounded = true;
        self.has_leapt = false;
        if !self.evaluate(equations, x) {
            return false;
        }
        // A chord iteration contracts only where the Jacobian is much like the one that it knows.
        if !(self.is_factored && self.chord(equations, x)) {
            if !self.damped(equations, x) {
                return false;
            }
            self.sign = self.is_factored.then(|| self.linear.is_determinant_negative());
        }
        self.has_leapt |= self.sign.zip(self.branch_sign).is_some_and(|(sign, other)| sign != other);
        self.has_leapt = self.has_leapt && self.is_far_from_guess(x);
        if !self.has_leapt {
            self.branch_sign = self.sign.or(self.branch_sign);
        }
        true
    }

    fn is_far_from_guess(&mut self, x: &[f64]) -> bool {
        combine(&mut self.trial_correction, x, [-1.0], [&self.start]);
        self.relative_size(&self.trial_correction, x) > SAME_BRANCH
    }

    /// Iterates on the old factorization for as long as that is cheaper than a new one. On entry and on return, the
    /// last evaluation was at `x`.
    fn chord<E: Equations + ?Sized>(&mut self, equations: &mut E, x: &mut [f64]) -> bool {
        self.noise *= 0.95;
        let tolerance = larger(self.noise, TOLERANCE);
        copy(&mut self.correction, &self.residual);
        self.linear.solve(&mut self.correction);
        let mut size = self.relative_size(&self.correction, x);
        // So small a correction is not tested by a step. A Jacobian from afar, such as from a wild trial point of the
        // integrator, may be steep enough to make any correction small.
        if size <= 2.0 * tolerance && self.relative_distance(x) > SAME_JACOBIAN {
            return false;
        }
        if size <= tolerance {
            return true;
        }
        // A long step on an old Jacobian could land near another root.
        while size < 10.0 {
            let next = if self.try_step(equations, x, 1.0) { self.simplified_size(x) } else { f64::INFINITY };
            let rate = next / size;
            if rate > 0.5 && next > tolerance {
                self.evaluate(equations, x);
                return false;
            }
            if x.len() == 1 && size > 1e3 * tolerance && next > tolerance {
                // With one unknown, the secant is a new Jacobian for nothing.
                self.jacobian[0] = (self.trial_residual[0] - self.residual[0]) / (self.trial[0] - x[0]);
                self.is_factored = self.linear.factor(&self.jacobian).is_ok();
                self.trial_correction[0] = self.trial_residual[0] / self.jacobian[0];
            }
            self.accept_trial(x);
            if next <= tolerance {
                return true;
            }
            if !self.is_factored || (x.len() > 1 && next * rate.powi(2 + self.jacobian_cost.min(20) as i32) > tolerance)
            {
                return false;
            }
            size = next;
        }
        false
    }

    /// Newton's method with a line search. On entry the last evaluation was at `x`.
    fn damped(&mut self, equations: &mut dyn Equations, x: &mut [f64]) -> bool {
        if self.residual.iter().all(|&residual| residual == 0.0) {
            if self.jacobians == 0 {
                // Only the Jacobian tells this root's branch from its neighbours.
                self.is_factored = self.update_jacobian(equations, x) && self.linear.factor(&self.jacobian).is_ok();
                return self.evaluate(equations, x);
            }
            return true;
        }
        let mut crawls = 0;
        for _ in 0..self.most_iterations {
            if !self.update_jacobian(equations, x) {
                return false;
            }
            self.is_factored = self.linear.factor(&self.jacobian).is_ok();
            let merit = self.merit(&self.residual);
            if !self.is_factored {
                if merit > ROUNDING && self.step_while_singular(equations, x, merit) {
                    continue;
                }
                return merit <= SINGULAR_TOLERANCE && self.evaluate(equations, x);
            }
            copy(&mut self.correction, &self.residual);
            self.linear.solve(&mut self.correction);
            let size = self.relative_size(&self.correction, x);
            let (damping, next) = if size <= WORST_NOISE || merit <= ROUNDING {
                let contracts =
                    size > TOLERANCE && self.try_step(equations, x, 1.0) && self.simplified_size(x) < 0.4 * size;
                if !contracts && self.is_beside_root(equations, x, size) {
                    self.noise = (4.0 * size).min(WORST_NOISE);
                    return self.evaluate(equations, x);
                }
                if !contracts && !self.try_step(equations, x, 1.0) {
                    return false;
                }
                (1.0, self.simplified_size(x))
            } else {
                let found = self.search_line(equations, x, size, merit);
                if merit <= STALLED.0 && size <= STALLED.1 && found.is_none_or(|(damping, _)| damping < 0.1) {
                    self.noise = WORST_NOISE;
                    return self.evaluate(equations, x);
                }
                let Some(found) = found else { return false };
                found
            };
            self.accept_trial(x);
            self.has_leapt |= size > SAME_BRANCH && (damping < 1.0 || next > LOCAL_CONTRACTION * size);
            let contracts = size > TOLERANCE && next < 0.4 * size;
            if contracts && (next <= TOLERANCE || (next < 0.01 * size && self.chord(equations, x))) {
                return true;
            }
            // So near the root, a fresh Jacobian fails only if it is wrong. Laws of small differences between large
            // unknowns, such as pressures, bend within the usual increment.
            if size < NEAR && size > WORST_NOISE && next > 0.1 * size {
                self.has_rough_differences = true;
            }
            crawls += usize::from(!contracts && (damping < 1e-3 || size <= WORST_NOISE));
            if crawls > 15 {
                return false;
            }
        }
        false
    }

    /// Where the equations leave some unknowns free, as closed valves do the pressure between them, moves the others.
    fn step_while_singular(&mut self, equations: &mut dyn Equations, x: &mut [f64], merit: f64) -> bool {
        self.correction.fill(0.0);
        let improves = self.linear.solve_singular(&self.jacobian, &self.residual, &mut self.correction)
            && self.try_step(equations, x, 1.0)
            && self.merit(&self.trial_residual) < 0.9 * merit;
        if improves {
            self.accept_trial(x);
        }
        improves
    }

    /// Backtracks until a step reduces the scaled residual or passes Deuflhard's natural monotonicity test. Returns
    /// its damping and the size of the correction after it.
    fn search_line(&mut self, equations: &mut dyn Equations, x: &[f64], size: f64, merit: f64) -> Option<(f64, f64)> {
        let mut damping = 1.0;
        while size.is_finite() && damping * larger(size, 1.0) >= LEAST_DAMPING {
            if self.try_step(equations, x, damping) {
                let (next, decrease) = (self.simplified_size(x), 1.0 - 0.25 * damping);
                if next < decrease * size || self.merit(&self.trial_residual) < decrease * merit {
                    return Some((damping, next));
                }
            }
            // A step of many times the unknowns' size says little about how far to go.
            damping *= if damping * size > 1e3 { 0.1 } else { 0.4 };
        }
        None
    }

    /// Whether the residual grows on both sides of `x`, along a tiny correction of `size`.
    ///
    /// A jump, a pole or a vertical tangent also makes the correction tiny, with no root near. A Jacobian that proves
    /// far too steep is not kept, since it would make later corrections tiny too.
    fn is_beside_root(&mut self, equations: &mut dyn Equations, x: &[f64], size: f64) -> bool {
        let distance = 100.0 * size.max(WORST_NOISE);
        let [ahead, behind] = [distance, -distance].map(|distance| {
            let is_usable = self.try_step(equations, x, distance / size);
            // Beyond a bound or the edge of the domain there is nothing to learn.
            if is_usable && self.relative_distance(x) > 0.1 * distance.abs() {
                self.simplified_size(x)
            } else {
                f64::NAN
            }
        });
        let least = ahead.min(behind);
        self.is_factored = least > 0.01 * distance;
        least > 4.0 * size || size == 0.0
    }

    fn relative_distance(&mut self, x: &[f64]) -> f64 {
        combine(&mut self.trial_correction, &self.trial, [-1.0], [x]);
        self.relative_size(&self.trial_correction, x)
    }

    #[inline]
    fn evaluate<E: Equations + ?Sized>(&mut self, equations: &mut E, x: &[f64]) -> bool {
        self.evaluations += 1;
        equations.residual(x, &mut self.residual) && all_finite(&self.residual)
    }

    /// Evaluates at `x - damping * correction`, held within the bounds.
    #[inline]
    fn try_step<E: Equations + ?Sized>(&mut self, equations: &mut E, x: &[f64], damping: f64) -> bool {
        for (i, &x) in x.iter().enumerate() {
            self.trial[i] = self.confine(i, x - damping * self.correction[i]);
        }
        self.evaluations += 1;
        all_finite(&self.trial)
            && equations.residual(&self.trial, &mut self.trial_residual)
            && all_finite(&self.trial_residual)
    }

    #[inline]
    fn confine(&self, unknown: usize, value: f64) -> f64 {
        let ((min, max), start) = (self.bounds[unknown], self.start[unknown]);
        if value < min && start >= min && self.is_bounded {
            min
        } else if value > max && start <= max && self.is_bounded {
            max
        } else {
            value
        }
    }

    /// The size of the correction that the current factorization gives at the trial point.
    #[inline]
    fn simplified_size(&mut self, x: &[f64]) -> f64 {
        copy(&mut self.trial_correction, &self.trial_residual);
        self.linear.solve(&mut self.trial_correction);
        self.relative_size(&self.trial_correction, x)
    }

    #[inline]
    fn accept_trial(&mut self, x: &mut [f64]) {
        copy(x, &self.trial);
        std::mem::swap(&mut self.residual, &mut self.trial_residual);
        std::mem::swap(&mut self.correction, &mut self.trial_correction);
    }

    /// The largest relative change; infinite if any is NaN.
    #[inline]
    fn relative_size(&self, change: &[f64], x: &[f64]) -> f64 {
        change.iter().zip(x).zip(&self.nominals).fold(0.0, |most, ((change, x), nominal)| {
            let size = change.abs() / (x.abs() + SMALL * nominal);
            if size.is_nan() { f64::INFINITY } else { larger(size, most) }
        })
    }

    /// The Euclidean norm of the scaled residuals.
    fn merit(&self, residual: &[f64]) -> f64 {
        residual.iter().zip(&self.residual_weights).map(|(r, weight)| (r * weight) * (r * weight)).sum::<f64>().sqrt()
    }

    /// At the point of the last evaluation. False if it cannot be computed, or is singular.
    fn factor_exact_jacobian(&mut self, equations: &mut dyn Equations) -> bool {
        let pattern = self.linear.pattern();
        let colouring = self.colouring.get_or_insert_with(|| Colouring::new(pattern));
        self.jacobian_cost = colouring.cost();
        colouring.by_tangents(pattern, |unknowns, rates| equations.tangent(unknowns, rates), &mut self.jacobian)
            && self.linear.factor(&self.jacobian).is_ok()
    }

    /// Computes the Jacobian and the residual weights at `x`, where the last evaluation was.
    fn update_jacobian(&mut self, equations: &mut dyn Equations, x: &[f64]) -> bool {
        self.jacobians += 1;
        self.is_factored = false;
        // An exact slope may vanish at a point, as that of `x |x|` does, where a difference still shows the way.
        let is_exact = self.has_rough_differences && self.factor_exact_jacobian(equations);
        let pattern = self.linear.pattern();
        if !is_exact {
            let colouring = self.colouring.get_or_insert_with(|| Colouring::new(pattern));
            self.jacobian_cost = colouring.cost();
            // The increment for a small unknown is small too, to resolve steep laws near zero. It grows where a whole
            // column is lost in rounding.
            self.magnifications.fill(1.0);
            let fineness = if self.has_rough_differences { FINE } else { 1.0 };
            for _ in 0..3 {
                let scale = |j: usize| {
                    let scale = self.magnifications[j] * (fineness * x[j].abs() + SMALL * self.nominals[j]);
                    if x[j] + 1e-7 * scale > self.bounds[j].1 { -scale } else { scale }
                };
                let residual = |x: &[f64], residual: &mut [f64]| {
                    self.evaluations += 1;
                    equations.residual(x, residual)
                };
                if !colouring.by_differences(pattern, x, &self.residual, scale, residual, &mut self.jacobian) {
                    return false;
                }
                let mut is_resolved = true;
                for (j, magnification) in self.magnifications.iter_mut().enumerate() {
                    let size = *magnification * (x[j].abs() + SMALL * self.nominals[j]);
                    let shows = |(row, slope): (usize, f64)| (slope * size).abs() > FAINT * self.residual[row].abs();
                    if !pattern.column(j, &self.jacobian).any(shows) {
                        *magnification *= 1e4;
                        is_resolved = false;
                    }
                }
                if is_resolved {
                    break;
                }
            }
        }
        self.residual_weights.fill(0.0);
        for (column, (x, nominal)) in x.iter().zip(&self.nominals).enumerate() {
            for (row, value) in pattern.column(column, &self.jacobian) {
                self.residual_weights[row] += value.abs() * (x.abs() + SMALL * nominal);
            }
        }
        for sum in &mut self.residual_weights {
            *sum = if sum.is_normal() { 1.0 / *sum } else { 1.0 };
        }
        true
    }
}
