//! Keeps nonlinear loops on the branch of the accepted solution.
//!
//! A loop starts its search from its last result. That of a rejected trial point may lie on another branch, as beyond
//! the fold of a Schmitt trigger, and that of a long step's end is far from the first output point in it. So whatever
//! goes back in time starts from the values that the step began with.

use flowjump_backend::program::{Procedure, Step};

/// A result that differs by this many times the accepted value is no guess for the next point either.
const FAR: f64 = 4.0;

pub(crate) struct Guesses {
    /// The place of each unknown, with its value when the step began.
    kept: Vec<(usize, f64)>,
    /// Whether the values kept are those of the step's end instead.
    is_rewound: bool,
    last_time: f64,
}

impl Guesses {
    pub fn new(derivatives: &Procedure) -> Self {
        let unknowns = derivatives.steps.iter().flat_map(|step| match step {
            Step::Nonlinear(system) => system.unknowns.as_slice(),
            _ => &[],
        });
        let kept = unknowns.map(|unknown| (unknown.place, 0.0)).collect();
        Self { kept, is_rewound: false, last_time: f64::NEG_INFINITY }
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.kept.is_empty()
    }

    #[inline]
    pub fn begin_step(&mut self, region: &mut [f64]) {
        if std::mem::take(&mut self.is_rewound) {
            self.restore(region);
        } else {
            self.kept.iter_mut().for_each(|(place, value)| *value = region[*place]);
        }
        self.last_time = f64::NEG_INFINITY;
    }

    /// Before an evaluation within a step.
    #[inline]
    pub fn prepare(&mut self, region: &mut [f64], time: f64) {
        let has_leapt = |&(place, value): &(usize, f64)| (region[place] - value).abs() > FAR * value.abs();
        if time < std::mem::replace(&mut self.last_time, time) || self.kept.iter().any(has_leapt) {
            self.restore(region);
        }
    }

    /// Before a finished step is looked into from its beginning.
    #[inline]
    pub fn rewind(&mut self, region: &mut [f64]) {
        self.kept.iter_mut().for_each(|(place, value)| std::mem::swap(value, &mut region[*place]));
        self.is_rewound = true;
    }

    /// An event has cut the step short, and left the values to go on from.
    #[inline]
    pub fn forget(&mut self) {
        self.is_rewound = false;
    }

    #[inline]
    fn restore(&self, region: &mut [f64]) {
        self.kept.iter().for_each(|&(place, value)| region[place] = value);
    }
}
