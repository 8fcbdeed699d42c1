//! Keeps nonlinear loops on the branch of the accepted solution.
//!
//! A loop starts its search from its last result. That of a rejected trial point may lie on another branch, as beyond
//! the fold of a Schmitt trigger, so an evaluation that goes back in time starts from the values that the step began with.

use flowjump_backend::program::{Procedure, Step};

pub(crate) struct Guesses {
    /// The place of each unknown, with its value when the step began.
    kept: Vec<(usize, f64)>,
    last_time: f64,
}

impl Guesses {
    pub fn new(derivatives: &Procedure) -> Self {
        let unknowns = derivatives.steps.iter().flat_map(|step| match step {
            Step::Nonlinear(system) => system.unknowns.as_slice(),
            _ => &[],
        });
        Self { kept: unknowns.map(|unknown| (unknown.place, 0.0)).collect(), last_time: f64::NEG_INFINITY }
    }

    #[inline]
    pub fn begin_step(&mut self, region: &[f64]) {
        self.kept.iter_mut().for_each(|(place, value)| *value = region[*place]);
        self.last_time = f64::NEG_INFINITY;
    }

    #[inline]
    pub fn prepare(&mut self, region: &mut [f64], time: f64) {
        if time < std::mem::replace(&mut self.last_time, time) {
            self.kept.iter().for_each(|&(place, value)| region[place] = value);
        }
    }
}
