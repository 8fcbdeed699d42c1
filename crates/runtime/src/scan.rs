//! Looks for the next state event along a step.
//!
//! The crossing functions are sampled at the step's end and at each output point in it. A parabola through the last
//! three samples tells where one may have crossed and returned in between, and that point is sampled too.

use flowjump_backend::program::Part;
use flowjump_backend::system::TIME;
use flowjump_numerics::smaller;
use flowjump_syntax::{Diagnostic, Result};

use crate::flow::copy;
use crate::machine::Machine;
use crate::part::{Due, Running};

/// After a state event the first sample is taken this fraction of the way, to learn which way the functions go.
const PROBE: f64 = 1.0 / 64.0;
/// Crossing functions are computed one by one if at most one in this many is wanted.
const MOST_SINGLE_SHARE: usize = 16;

/// The crossing functions at the horizon, at the sample before it, and at the one being looked at.
pub(crate) struct Samples {
    current: Vec<f64>,
    earlier: Vec<f64>,
    /// NaN if an event lies between that sample and the horizon.
    earlier_time: f64,
    ahead: Vec<f64>,
    wants_probe: bool,
}

impl Samples {
    pub fn new(count: usize) -> Self {
        let values = vec![0.0; count];
        Self {
            current: values.clone(),
            earlier: values.clone(),
            earlier_time: f64::NAN,
            ahead: values,
            wants_probe: false,
        }
    }

    /// Begins anew after an event.
    #[inline]
    pub fn restart(&mut self, values: &[f64], wants_probe: bool) {
        copy(&mut self.current, values);
        (self.earlier_time, self.wants_probe) = (f64::NAN, wants_probe);
    }

    /// The earliest top between `from` and `to` of a parabola that comes near zero there.
    #[inline]
    fn suspect(&self, from: f64, to: f64) -> Option<f64> {
        if self.earlier_time.is_nan() {
            return None;
        }
        let (before, width) = (from - self.earlier_time, to - from);
        let (per_before, per_width, per_span) = (1.0 / before, 1.0 / width, 1.0 / (before + width));
        let mut first = f64::INFINITY;
        for ((&earlier, &current), &ahead) in self.earlier.iter().zip(&self.current).zip(&self.ahead) {
            let rise = (current - earlier) * per_before;
            let bend = (rise - (ahead - current) * per_width) * per_span;
            let slope = rise - bend * before;
            // The top is at slope / (2 bend). Its height counts double, since the function is no parabola.
            if (slope > 0.0) & (slope < 2.0 * bend * width) & (slope * slope > -2.0 * bend * current) {
                first = first.min(0.5 * slope / bend);
            }
        }
        Some(from + first).filter(|&time| time > from && time < to)
    }
}

/// What a sample showed.
#[derive(Clone, Copy, PartialEq)]
enum Sample {
    Quiet,
    Crossed,
    Unusable,
}

impl Running {
    #[inline]
    pub fn scan(&mut self, machine: &mut Machine, layout: &Part) -> Result<()> {
        let end = smaller(self.deadline, self.integrator.time());
        if layout.checks.steps.is_empty() {
            self.horizon = end;
            return Ok(());
        }
        self.grid.pass(self.horizon);
        let mut time = smaller(self.grid.next, end);
        if std::mem::take(&mut self.samples.wants_probe) {
            let probe = self.horizon + PROBE * (time - self.horizon);
            time = if probe > self.horizon { probe } else { time };
        }
        let mut sample = self.sample(machine, layout, time);
        if sample == Sample::Quiet
            && let Some(top) = self.samples.suspect(self.horizon, time)
        {
            if self.sample(machine, layout, top) == Sample::Crossed {
                (time, sample) = (top, Sample::Crossed);
            } else {
                sample = self.sample(machine, layout, time);
            }
        }
        match sample {
            Sample::Quiet => self.accept(machine, layout, time),
            Sample::Crossed => {
                self.locate(machine, layout, time);
                Ok(())
            }
            Sample::Unusable => self.approach_trouble(machine, layout, time),
        }
    }

    #[inline]
    fn sample(&mut self, machine: &mut Machine, layout: &Part, time: f64) -> Sample {
        self.load(machine, layout, time);
        machine.statistics.checks += 1;
        if !machine.run(&layout.checks, layout.offset) {
            return Sample::Unusable;
        }
        let ahead = &mut self.samples.ahead;
        let values = &machine.region(layout.offset)[layout.crossings.place..][..ahead.len()];
        copy(ahead, values);
        if values.iter().fold(true, |quiet, &value| quiet & (value <= 0.0)) {
            Sample::Quiet
        } else if values.iter().any(|&value| value > 0.0) {
            Sample::Crossed
        } else {
            Sample::Unusable
        }
    }

    /// Moves the horizon to a quiet sample, which is the last one taken.
    #[inline]
    fn accept(&mut self, machine: &mut Machine, layout: &Part, time: f64) -> Result<()> {
        if let Err(violation) = machine.check_assertions(&layout.assertions, layout.offset, &mut self.warned) {
            return Err(self.first_violation(machine, layout, time, violation));
        }
        machine.record_delays(layout, time);
        let samples = &mut self.samples;
        std::mem::swap(&mut samples.earlier, &mut samples.current);
        std::mem::swap(&mut samples.current, &mut samples.ahead);
        samples.earlier_time = std::mem::replace(&mut self.horizon, time);
        Ok(())
    }

    fn locate(&mut self, machine: &mut Machine, layout: &Part, right: f64) {
        let Self { roots, samples, integrator, .. } = self;
        let (crossings, flow, offset) = (&layout.crossings, &layout.flow, layout.offset);
        let states = flow.state_place..flow.state_place + flow.states.len();
        let evaluate = |time: f64, which: &[usize], values: &mut [f64]| {
            machine.region(offset)[TIME.index()] = time;
            machine.statistics.checks += 1;
            let singles = || which.iter().filter_map(|&index| crossings.singles.get(index)?.as_ref());
            let computed = if MOST_SINGLE_SHARE * which.len() <= crossings.singles.len()
                && singles().count() == which.len()
            {
                singles().all(|single| {
                    integrator.interpolate_states(time, &single.states, &mut machine.region(offset)[states.clone()]);
                    let core = &mut machine.core;
                    core.stage.executable.interpret(single.routine, &mut core.memory[offset..], &mut core.services)
                })
            } else {
                integrator.interpolate(time, &mut machine.region(offset)[states.clone()]);
                machine.run(&layout.checks, offset)
            };
            let region = &machine.region(offset)[crossings.place..];
            // Where the model cannot be evaluated, the crossing is taken to lie behind.
            which.iter().for_each(|&i| values[i] = if computed && !region[i].is_nan() { region[i] } else { 1.0 });
        };
        let located = roots.locate((self.horizon, &samples.current), (right, &samples.ahead), 0.0, evaluate);
        (self.horizon, self.due, self.loaded) = (located.unwrap_or(right), Due::StateEvent, f64::NAN);
    }

    /// Bisects towards a point that cannot be evaluated, in case an event comes before it.
    #[cold]
    fn approach_trouble(&mut self, machine: &mut Machine, layout: &Part, mut bad: f64) -> Result<()> {
        for _ in 0..60 {
            let middle = 0.5 * (self.horizon + bad);
            if middle <= self.horizon || middle >= bad {
                break;
            }
            match self.sample(machine, layout, middle) {
                Sample::Quiet => return self.accept(machine, layout, middle),
                Sample::Crossed => {
                    self.locate(machine, layout, middle);
                    return Ok(());
                }
                Sample::Unusable => bad = middle,
            }
        }
        self.load(machine, layout, bad);
        machine.run_checked(&layout.checks, layout.offset)?;
        Err(Diagnostic::error(format!(
            "a relation has an operand that is not a number {}",
            machine.when(layout.offset)
        )))
    }

    /// Bisects for the time at which an assertion began to fail, and moves the horizon to just before it.
    #[cold]
    fn first_violation(
        &mut self,
        machine: &mut Machine,
        layout: &Part,
        mut bad: f64,
        mut violation: Box<Diagnostic>,
    ) -> Box<Diagnostic> {
        for _ in 0..40 {
            let middle = 0.5 * (self.horizon + bad);
            if self.sample(machine, layout, middle) != Sample::Quiet {
                break;
            }
            match machine.check_assertions(&layout.assertions, layout.offset, &mut self.warned) {
                Ok(()) => self.horizon = middle,
                Err(earlier) => (bad, violation) = (middle, earlier),
            }
        }
        violation
    }
}

impl Machine {
    /// Adds the current values to the histories.
    #[inline]
    pub fn record_delays(&mut self, layout: &Part, time: f64) {
        let region = &self.core.memory[layout.offset..];
        for (line, history) in layout.delays.iter().zip(&mut self.core.services.histories) {
            history.record(time, region[line.place], region[line.place + 2]);
        }
    }
}
