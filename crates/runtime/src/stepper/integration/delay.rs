//! Keeps the histories of a part's delays up with its horizon, and its steps within reach of them.

use flowjump_program::Part;
use flowjump_syntax::{Diagnostic, Result};

use super::Integration;
use crate::instance::PartInstance;
use crate::machine::Machine;
use crate::past::Past;
use crate::ticks::slack;

/// Extrapolation makes this many times the error of interpolation, and a derivative about the second number.
const EXTRAPOLATION_LOSS: f64 = 20.0;
pub(crate) const DIFFERENTIATION_LOSS: f64 = 100.0;
/// No history can be more accurate than this.
const BEST_ACCURACY: f64 = 1e-13;
/// A delay below this share of the run counts as zero.
const LEAST_DELAY: f64 = 1e-9;
/// Where other signals have each step sampled several times, the reach of an inlet's history would make each step
/// shorter than the last. So a step below this many tolerances of the run's length may go the second number of reaches.
const SHORT_INLET_STEP: f64 = 10.0;
const MOST_INLET_OVERREACH: f64 = 10.0;
/// The steps on both sides of a kink are about this share of the delay.
const FINEST_STEP: f64 = 1e-3;

/// A history is constant before the start, so a kink comes out one delay later, which an error estimate can overlook.
/// A step ends there. Steps shrink towards it and grow from it, since the histories need samples near a bend.
fn step_near_kink(time_past_kink: f64, delay: f64) -> f64 {
    let (distance, finest) = (time_past_kink.abs(), FINEST_STEP * delay);
    if time_past_kink > -FINEST_STEP * finest {
        finest + 2.0 * distance
    } else if distance > finest {
        0.7 * distance
    } else {
        distance
    }
}

impl Integration {
    /// Limits the next step, and tells the scan how accurate the histories have to be.
    pub fn prepare_delays(&mut self, machine: &Machine, layout: &Part) -> Result<()> {
        let mut longest_step = f64::INFINITY;
        for (index, line) in layout.delays.iter().enumerate() {
            if line.is_stepwise {
                self.scan.set_accuracy(index, f64::INFINITY);
                continue;
            }
            let past = &machine.core.services.histories[line.history];
            let delay = match past {
                Past::Delay(_) => self.horizon - self.scan.horizon().values[self.scan.signals.delayed(index) + 1],
                Past::Transport(transport) => transport.transit_time(),
            };
            let reach = past.history().reach();
            if line.is_algebraic_feedback && delay < LEAST_DELAY * self.duration {
                let message =
                    format!("this delay is zero {}, and its result is part of its input", machine.when(layout.offset));
                let diagnostic = machine.label(Diagnostic::error(message), line.origin, "");
                return Err(diagnostic.hint("keep the delay time above zero, or put a state into the loop"));
            }
            // Extrapolation would feed on itself in an algebraic feedback. An inlet has nothing else to go by.
            let is_inlet = matches!(past, Past::Transport(transport) if transport.is_inlet());
            let extrapolates = is_inlet || (reach > delay && !line.is_algebraic_feedback);
            let short = if is_inlet { SHORT_INLET_STEP * self.tolerance * self.duration } else { 0.0 };
            let longest_ahead = reach.max(short.min(MOST_INLET_OVERREACH * reach));
            longest_step = longest_step.min(if extrapolates { longest_ahead } else { delay });
            if line.is_fixed && matches!(past, Past::Delay(_)) && delay >= LEAST_DELAY * self.duration {
                longest_step = longest_step.min(step_near_kink(self.horizon - self.start - delay, delay));
            }
            let mut accuracy = self.tolerance;
            accuracy /= if extrapolates { EXTRAPOLATION_LOSS } else { 1.0 };
            accuracy /= if line.is_differentiated { DIFFERENTIATION_LOSS } else { 1.0 };
            self.scan.set_accuracy(index, accuracy.max(BEST_ACCURACY));
        }
        self.integrator.set_max_step(longest_step);
        if !self.integrator.is_explicit() && layout.delays.iter().any(|line| !line.is_stepwise) {
            // New samples have changed what the histories give. A difference quotient would magnify that change.
            self.integrator.forget_derivative();
        }
        Ok(())
    }

    /// Records the first `count` samples that the scan has ahead.
    pub fn record_histories(&mut self, machine: &mut Machine, layout: &Part, count: usize) {
        let region = &machine.core.memory[layout.offset..];
        for (index, line) in layout.delays.iter().enumerate() {
            let history = &mut machine.core.services.histories[line.history];
            for node in self.scan.ahead()[..count].iter().filter(|_| !line.is_stepwise) {
                let sample = [0, 1].map(|signal| node.values[self.scan.signals.delayed(index) + signal]);
                history.record(node.time, sample, &region[line.place..], self.scan.is_hop(), self.horizon);
            }
        }
    }

    /// Records the values up to the left limit of an event at `time`.
    pub fn close_histories(&mut self, part: &mut PartInstance, time: f64) -> Result<()> {
        let layout = part.layout;
        let histories = &mut part.machine.core.services.histories;
        let mut since = time;
        for line in layout.delays.iter().filter(|line| !line.is_stepwise) {
            histories[line.history].forget_after(time);
            let history = histories[line.history].history();
            // The event has cut a piece short, which may leave a segment with too few samples for a cubic.
            if history.latest_times().count() < 4 {
                since = history.latest_times().next().map_or(since, |last| last.min(since));
            }
        }
        if time - since > 64.0 * slack(time) && since >= self.integrator.previous_time() {
            for inner in [1.0 / 3.0, 2.0 / 3.0].map(|share| since + share * (time - since)) {
                if self.check_at(part, inner) {
                    part.record_delays(inner);
                }
            }
        }
        if !self.check_at(part, time) {
            part.explain_indicators()?;
        }
        part.record_delays(time);
        Ok(())
    }

    /// Records the values after an event, and schedules the next jump that comes out.
    pub fn reopen_histories(&mut self, machine: &mut Machine, layout: &Part, time: f64) {
        let region = &machine.core.memory[layout.offset..];
        for line in &layout.delays {
            let history = match &mut machine.core.services.histories[line.history] {
                Past::Delay(history) => history,
                Past::Transport(transport) => {
                    let operands = &region[line.place..];
                    transport.record_event(time, operands[0], operands[1], operands[2] != 0.0);
                    continue;
                }
            };
            let delay = region[line.place + 1];
            history.record_event(time, region[line.place], !line.is_fixed || delay > slack(time));
            if line.is_fixed {
                self.deadline = self.deadline.min(history.next_jump(delay));
            } else if history.release_jumps(time, delay) {
                // The event has changed the delay time, which brings about another.
                self.deadline = time;
            }
        }
    }
}
