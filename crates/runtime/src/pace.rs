//! Notices a run whose steps are so short that it would never end.

use flowjump_syntax::Diagnostic;

use crate::failure::shown;

/// This many steps have to cover at least [`LEAST_SHARE`] of the run.
const STEPS: u32 = 4_000_000;
const LEAST_SHARE: f64 = 1e-5;

pub(crate) struct Pace {
    since: f64,
    steps: u32,
    least_span: f64,
}

impl Pace {
    pub fn new(start: f64, run_length: f64) -> Self {
        Self { since: start, steps: 0, least_span: LEAST_SHARE * run_length }
    }

    /// Counts a step from `time`. Gives the time that the last steps have covered, if that is too little.
    #[inline]
    pub fn stalls(&mut self, time: f64) -> Option<f64> {
        self.steps += 1;
        if self.steps < STEPS {
            return None;
        }
        self.steps = 0;
        Some(time - std::mem::replace(&mut self.since, time)).filter(|&covered| covered < self.least_span)
    }
}

#[cold]
pub(crate) fn crawling(time: f64, covered: f64) -> Box<Diagnostic> {
    let (time, covered) = (shown(time), shown(covered));
    Diagnostic::error(format!("the run would not end: at time {time}, the last {STEPS} steps covered only {covered} s"))
        .hint("look for a very short `sample` interval, a very fast signal, or a jump inside `noEvent` or `sign`")
        .hint("or else shorten the stop time")
}

#[cfg(test)]
mod tests {
    use super::{Pace, STEPS};

    #[test]
    fn only_a_crawl_stalls() {
        let stalls = |step: f64| {
            let mut pace = Pace::new(0.0, 1.0);
            (0..2 * STEPS).any(|count| pace.stalls(f64::from(count) * step).is_some())
        };
        assert!(stalls(1e-12));
        assert!(!stalls(1e-10));
    }
}
