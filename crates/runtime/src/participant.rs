//! The simulation as the driver sees it.

use flowjump_code::Slot;
use flowjump_driver::log::EventId;
use flowjump_driver::participant::{Host, Participant, Status, Variable, Watch, WatchId};
use flowjump_driver::{BoxError, FinishReason};
use flowjump_syntax::Result as Outcome;

use crate::Simulation;

impl Simulation<'_> {
    /// Keeps the whole diagnostic, of which the driver gets the message.
    fn passed_on<T>(&mut self, outcome: Outcome<T>) -> Result<T, BoxError> {
        outcome.map_err(|failure| self.failure.insert(failure).message.clone().into())
    }
}

impl Participant for Simulation<'_> {
    fn variable(&mut self, name: &str) -> Result<Variable, BoxError> {
        Err(format!("`{name}` cannot be reached by extensions").into())
    }

    fn watch(&mut self, _: WatchId, _: Variable, _: Watch) -> Result<(), BoxError> {
        Err("variables cannot be watched by extensions".into())
    }

    fn start(&mut self, host: &mut Host<'_>) -> Result<Status, BoxError> {
        let outcome = self.run.start(&self.stage.layout, host);
        self.passed_on(outcome)
    }

    fn advance(&mut self, limit: f64, host: &mut Host<'_>) -> Result<Status, BoxError> {
        let outcome = self.run.advance(&self.stage.layout, limit, host);
        self.passed_on(outcome)
    }

    fn read(&mut self, variable: Variable, time: f64) -> Result<f64, BoxError> {
        let (layout, run) = (&self.stage.layout, &mut self.run);
        let row = run.probes.read(&mut run.machine, (layout, &layout.probes), &mut run.parts, time);
        let outcome = row.map(|row| row[variable.index() as usize]);
        self.passed_on(outcome)
    }

    fn set_input(&mut self, input: Variable, value: f64, _: Option<EventId>) {
        self.run.inputs.push((Slot(input.index()), value));
    }

    fn settle(&mut self, host: &mut Host<'_>) -> Result<Status, BoxError> {
        let outcome = self.run.settle_all(&self.stage.layout, host);
        self.passed_on(outcome)
    }

    fn finish(&mut self, reason: &FinishReason, host: &mut Host<'_>) -> Result<(), BoxError> {
        if matches!(reason, FinishReason::Failed(_) | FinishReason::Interrupted) {
            return Ok(());
        }
        let outcome = self.run.finish(&self.stage.layout, host);
        self.passed_on(outcome)
    }
}
