//! How the automatic method chooses. It counts work and never reads a clock, so that reruns give the same result.
//!
//! Explicit steps that stability holds back build a suspicion, which outlives restarts. A stiff method then runs on
//! credit: each step earns what explicit steps would have cost, and pays its own cost. When the credit is gone the
//! explicit method returns, and after a stint that never paid it takes twice the suspicion to leave it again.

use super::Statistics;
use super::linearization::Linearization;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Scheme {
    Explicit,
    Exact,
    Rosenbrock,
    Bdf,
}

/// `h·|λ|` above which an explicit step counts as held back, and at the edge of its stability region.
const SUSPECT: f64 = 1.7;
const STABILITY_EDGE: f64 = 3.0;
/// The edge is this near for a mode with little damping. Accuracy also allows such steps, so they count for little.
const RINGING_EDGE: f64 = 0.9;
/// Beyond this the explicit method is unstable for every damped mode.
const UNSTABLE: f64 = 3.5;
const LEAST_PATIENCE: f64 = 10.0;
/// The credit at the start of a stint, in steps, and what it gains for each explicit step before: a ringing that
/// explicit steps have kept alive takes a while to damp.
const FIRST_CREDIT: f64 = 40.0;
const CREDIT_PER_EXPLICIT_STEP: f64 = 0.04;
/// How far the credit can rise. A stint that gets there has paid.
const MOST_GAIN: f64 = 260.0;
/// BDF takes about this many steps for one of Rosenbrock's, and this many more after each restart.
const BDF_STEPS_PER_STEP: f64 = 3.0;
const BDF_STEPS_PER_RESTART: f64 = 12.0;
/// A stretch without restart of this many Rosenbrock steps is left to BDF, whatever came before.
const LONG_STRETCH: f64 = 60.0;
/// What spoiled a stint of BDF may pass. It gets another chance after this many tries of Rosenbrock's, and then ever
/// more seldom.
const FIRST_AVOIDANCE: u64 = 2000;

/// Rough costs, in multiplications.
struct Costs {
    rhs: f64,
    jacobian: f64,
    factor: f64,
    solve: f64,
    vector: f64,
}

impl Costs {
    fn new(linear: &Linearization) -> Self {
        let (vector, entries) = (2.0 + linear.pattern.size() as f64, linear.pattern.nonzeros() as f64);
        let (factor, solve) = linear.solver.work();
        let rhs = 30.0 + 4.0 * entries;
        Self {
            rhs,
            jacobian: linear.cost as f64 * rhs,
            factor: 30.0 + factor + 4.0 * entries,
            solve: 10.0 + 2.0 * solve,
            vector,
        }
    }

    fn step(&self, scheme: Scheme, linear: &Linearization) -> f64 {
        let jacobian = if linear.is_constant { 0.0 } else { self.jacobian };
        match scheme {
            Scheme::Explicit | Scheme::Exact => 6.0 * self.rhs + 20.0 * self.vector,
            Scheme::Rosenbrock => jacobian + self.factor + 9.0 * (self.rhs + self.solve) + 50.0 * self.vector,
            Scheme::Bdf => {
                0.04 * jacobian + 0.2 * self.factor + 1.6 * (self.rhs + self.solve) + 20.0 * self.vector + 150.0
            }
        }
    }
}

#[derive(Clone)]
pub(super) struct Choice {
    suspicion: f64,
    /// The last step measured was suspect.
    is_alert: bool,
    patience: f64,
    credit: f64,
    most_credit: f64,
    /// The count of steps at the end of the last stint.
    stint_end: u64,
    has_paid: bool,
    /// BDF is unstable for fast modes with little damping. So when one of its stints does not pay, Rosenbrock gets the next.
    avoids_bdf: bool,
    /// The tries of steps while BDF was avoided, and the count at which that next ends.
    avoiding_tries: u64,
    avoidance_end: u64,
    /// The count of rejected steps that has been paid for.
    rejections_paid: u64,
    /// Stiff steps since the last restart, and their running mean between restarts, both in Rosenbrock's steps.
    stretch: f64,
    usual_stretch: Option<f64>,
}

impl Choice {
    pub fn new() -> Self {
        Self {
            suspicion: 0.0,
            patience: LEAST_PATIENCE,
            credit: 0.0,
            most_credit: 0.0,
            stint_end: 0,
            has_paid: false,
            is_alert: false,
            avoids_bdf: false,
            avoiding_tries: 0,
            avoidance_end: FIRST_AVOIDANCE,
            rejections_paid: 0,
            stretch: 0.0,
            usual_stretch: None,
        }
    }

    /// Whether the next explicit step's stiffness is worth the pass over the states that measures it.
    #[inline]
    pub fn wants_stiffness(&self, steps: u64) -> bool {
        // The period is prime so as not to lock onto a cycle of events.
        (self.is_alert && self.patience < 8.0 * LEAST_PATIENCE) || steps.is_multiple_of(5) || steps < 50
    }

    /// Notes an explicit step's `h·|λ|`, squared, and says whether to try a stiff method.
    ///
    /// A step that `is_capped` from outside cannot show stiffness. The cap may even follow from it, as where a history
    /// needs close samples of the explicit method's ripple. So such steps count for a little too.
    #[inline]
    pub fn is_stiff(&mut self, squared_stiffness: f64, is_capped: bool) -> bool {
        self.is_alert = squared_stiffness > SUSPECT * SUSPECT;
        let evidence = if self.is_alert {
            1.0
        } else if is_capped || squared_stiffness > RINGING_EDGE * RINGING_EDGE {
            0.02
        } else {
            -0.25
        };
        self.suspicion = (self.suspicion + evidence).max(0.0);
        self.suspicion >= self.patience
    }

    /// Whether an explicit step's `h·|λ|`, squared, lies outside the stability region, so that it should be undone
    /// at once. The error test lets such a step pass while it ruins states that are smaller than their tolerance.
    #[inline]
    pub fn is_unstable(&self, squared_stiffness: f64) -> bool {
        squared_stiffness > UNSTABLE * UNSTABLE && self.patience == LEAST_PATIENCE
    }

    /// Checks [`Self::is_unstable`] against the Jacobian. After a false alarm it stays silent.
    pub fn confirms_unstable(&mut self, h: f64, linear: &Linearization) -> bool {
        let confirms = h * linear.radius > SUSPECT;
        if !confirms {
            self.patience *= 2.0;
        }
        confirms
    }

    /// Starts a stint of stiff steps.
    pub fn begin_stint(&mut self, statistics: &Statistics) {
        self.credit = FIRST_CREDIT + CREDIT_PER_EXPLICIT_STEP * (statistics.steps - self.stint_end) as f64;
        self.suspicion = 0.0;
        self.most_credit = self.credit + MOST_GAIN;
        self.has_paid = false;
        self.stretch = 0.0;
        self.rejections_paid = statistics.rejected_steps;
    }

    /// Notes a restart during a stint.
    pub fn end_stretch(&mut self, scheme: Scheme) {
        let overhead = if scheme == Scheme::Bdf { BDF_STEPS_PER_RESTART / BDF_STEPS_PER_STEP } else { 0.0 };
        let stretch = (std::mem::take(&mut self.stretch) - overhead).clamp(1.0, 2.0 * LONG_STRETCH);
        self.usual_stretch = Some(self.usual_stretch.map_or(stretch, |usual| 0.8 * usual + 0.2 * stretch));
    }

    /// The stiff method that is cheaper for the usual stretch between restarts. The `current` one is favoured.
    pub fn stiff_scheme(&self, current: Scheme, linear: &Linearization) -> Scheme {
        if self.avoids_bdf {
            return Scheme::Rosenbrock;
        }
        let Some(stretch) = self.usual_stretch else { return Scheme::Bdf };
        let costs = Costs::new(linear);
        let rosenbrock = stretch * costs.step(Scheme::Rosenbrock, linear);
        let bdf = (BDF_STEPS_PER_STEP * stretch + BDF_STEPS_PER_RESTART) * costs.step(Scheme::Bdf, linear)
            + costs.jacobian
            + 3.0 * costs.factor;
        let favour = if current == Scheme::Rosenbrock { 1.2 } else { 0.8 };
        if stretch < LONG_STRETCH && rosenbrock < favour * bdf { Scheme::Rosenbrock } else { Scheme::Bdf }
    }

    /// Books a stiff step of size `h`, and names the method for the next.
    pub fn after_stiff_step(
        &mut self,
        scheme: Scheme,
        h: f64,
        linear: &Linearization,
        statistics: &Statistics,
    ) -> Scheme {
        let costs = Costs::new(linear);
        let tries =
            1 + statistics.rejected_steps - std::mem::replace(&mut self.rejections_paid, statistics.rejected_steps);
        let length = if scheme == Scheme::Bdf { 1.0 / BDF_STEPS_PER_STEP } else { 1.0 };
        let explicit_steps = (h * linear.radius / STABILITY_EDGE).max(0.6 * length);
        self.credit +=
            explicit_steps * costs.step(Scheme::Explicit, linear) / costs.step(scheme, linear) - tries as f64;
        self.stretch += length;
        self.stint_end = statistics.steps;
        if self.avoids_bdf {
            self.avoiding_tries += tries;
            if self.avoiding_tries >= self.avoidance_end {
                self.avoids_bdf = false;
                self.avoidance_end *= 4;
            }
        }
        if self.credit >= self.most_credit {
            self.credit = self.most_credit;
            self.has_paid = true;
        }
        if self.credit < 0.0 {
            self.patience = if self.has_paid { LEAST_PATIENCE } else { 2.0 * self.patience };
            self.avoids_bdf = !self.has_paid
                && scheme == Scheme::Bdf
                && costs.step(Scheme::Rosenbrock, linear) < 10.0 * costs.step(scheme, linear);
            Scheme::Explicit
        } else if self.stretch > LONG_STRETCH && !self.avoids_bdf {
            Scheme::Bdf
        } else {
            scheme
        }
    }
}
