//! Advances a model whose variables extensions have subscribed to, and reports their changes and crossings.
//!
//! The model goes in pieces that end at each step, event and output point. A piece is searched for crossings, on the
//! integrator's dense output, before any of its rows is recorded. A level that is passed twice within one piece is
//! not seen. A model with subscriptions has one part.

use flowjump_backend::program::Layout;
use flowjump_driver::participant::{Host, Report, Role, Status, Variable, Watch, WatchId};
use flowjump_numerics::RootFinder;
use flowjump_syntax::{Diagnostic, Result};

use crate::failure::shown;
use crate::journal::differ;
use crate::level::Level;
use crate::part::Due;
use crate::simulation::Run;

/// So many crossings in a row, each within `STALLED_SHARE` of the time span of the last, end the run.
const MOST_STALLED: u32 = 10_000;
const STALLED_SHARE: f64 = 1e-12;

#[derive(Default)]
pub(crate) struct Subscriptions {
    /// With the probe and its settled value.
    changes: Vec<(WatchId, usize, f64)>,
    crossings: Vec<(WatchId, usize, Level)>,
    /// Whether a continuous variable is among them.
    has_flowing: bool,
    stalled: u32,
}

impl Subscriptions {
    pub fn is_empty(&self) -> bool {
        self.changes.is_empty() && self.crossings.is_empty()
    }

    pub fn add(&mut self, id: WatchId, variable: Variable, watch: Watch, tolerance: f64) {
        let (probe, flows) = (variable.index() as usize, variable.role() == Role::Continuous);
        match watch {
            Watch::Crossing { level, direction } => {
                self.crossings.push((id, probe, Level::new(level, direction, if flows { tolerance } else { 0.0 })));
                self.has_flowing |= flows;
            }
            _ => self.changes.push((id, probe, f64::NAN)),
        }
    }

    pub fn start(&mut self, row: &[f64]) {
        self.changes.iter_mut().for_each(|(_, probe, value)| *value = row[*probe]);
        self.crossings.iter_mut().for_each(|(_, probe, level)| level.start(row[*probe]));
    }

    pub fn advance(&mut self, run: &mut Run<'_>, layout: &Layout, limit: f64, host: &mut Host<'_>) -> Result<Status> {
        loop {
            let now = host.time();
            run.machine.journal.iter_mut().for_each(|journal| journal.begin(None, None));
            if run.parts[0].horizon <= now && matches!(run.parts[0].due, Due::Nothing) {
                run.extend(layout, 0);
            }
            let mut end = run.parts[0].horizon.min(limit).max(now);
            if self.has_flowing {
                end = Some(run.next_output_point()).filter(|&point| point > now).map_or(end, |point| point.min(end));
                end = self.first_crossing(run, layout, now, end)?;
                // An event at the end may undo a crossing that comes with it.
                self.report(run, layout, end, host)?;
            }
            let instants = run.machine.statistics.instants;
            let status = run.advance(layout, end, host)?;
            if run.machine.statistics.instants != instants {
                self.report(run, layout, host.time(), host)?;
            }
            if status != Status::Running || host.reach(host.time()) || host.time() >= limit {
                return Ok(status);
            }
        }
    }

    /// Tells the subscribers what differs at `time` from what they last saw.
    pub fn report(&mut self, run: &mut Run<'_>, layout: &Layout, time: f64, host: &mut Host<'_>) -> Result<()> {
        run.probe(layout, time)?;
        let (row, journal) = (&run.machine.core.memory[layout.probes.row.clone()], run.machine.journal.as_ref());
        for (id, probe, value) in self.changes.iter_mut().filter(|(_, probe, value)| differ(row[*probe], *value)) {
            let report = Report::Changed { from: std::mem::replace(value, row[*probe]), to: *value };
            host.report(*id, report, journal.and_then(|journal| journal.changed_in[*probe]));
        }
        for (id, probe, level) in &mut self.crossings {
            if let Some(rising) = level.follow(row[*probe]) {
                let cause = journal.and_then(|journal| journal.changed_in[*probe].or(journal.cause));
                host.report(*id, Report::Crossed { rising }, cause);
            }
        }
        Ok(())
    }

    /// The first time up to `end` at which a variable is across its level, or else `end`.
    fn first_crossing(&mut self, run: &mut Run<'_>, layout: &Layout, now: f64, end: f64) -> Result<f64> {
        let row = run.probe(layout, end)?;
        let Some(&(_, probe, _)) = self.crossings.iter().find(|(_, probe, level)| level.excess(row[*probe]) > 0.0)
        else {
            return Ok(end);
        };
        let mut excesses = |time: f64| -> Result<Vec<f64>> {
            let row = run.probe(layout, time)?;
            Ok(self.crossings.iter().map(|(_, probe, level)| level.excess(row[*probe])).collect())
        };
        let (right, mut left) = (excesses(end)?, excesses(now)?);
        left.iter_mut().for_each(|excess| *excess = excess.min(0.0));
        let mut outcome = Ok(());
        let located = RootFinder::new(left.len()).locate((now, &left), (end, &right), 0.0, |time, _, values| {
            match excesses(time) {
                Ok(found) => values.copy_from_slice(&found),
                Err(failure) => outcome = Err(failure),
            }
        });
        outcome?;
        let time = located.unwrap_or(end);
        let is_stalled = time - now <= STALLED_SHARE * (run.settings.stop - run.settings.start).max(time.abs());
        self.stalled = if is_stalled { self.stalled + 1 } else { 0 };
        if self.stalled > MOST_STALLED {
            let name = &run.machine.core.stage.probes().all[probe].name;
            let message = format!("`{name}` chatters about an extension's level at time {}", shown(time));
            return Err(Diagnostic::error(message).hint("subscribe to two levels, with a dead band between them"));
        }
        Ok(time)
    }
}
