//! The simulation as the driver sees it.

use flowjump_driver::log::EventId;
use flowjump_driver::participant::{Host, Participant, Role, Status, Variable, Watch, WatchId};
use flowjump_driver::{BoxError, FinishReason};
use flowjump_syntax::Result as Outcome;

use crate::Simulation;

impl Simulation<'_> {
    /// Keeps the whole diagnostic of the first failure, of which the driver gets the message.
    fn passed_on<T>(&mut self, outcome: Outcome<T>) -> Result<T, BoxError> {
        outcome.map_err(|failure| {
            let message = failure.message.clone();
            self.failure.get_or_insert(failure);
            message.into()
        })
    }
}

impl Participant for Simulation<'_> {
    fn variable(&mut self, name: &str) -> Result<Variable, BoxError> {
        Ok(self.stage.probes().find(name)?)
    }

    fn input_names(&self) -> Vec<String> {
        let inputs = self.stage.probes().all.iter().filter(|probe| probe.handle.role() == Role::Input);
        inputs.map(|probe| probe.name.clone()).collect()
    }

    fn watch(&mut self, id: WatchId, variable: Variable, watch: Watch) -> Result<(), BoxError> {
        self.subscriptions.add(id, variable, watch, self.run.settings.tolerance);
        Ok(())
    }

    fn start(&mut self, host: &mut Host<'_>) -> Result<Status, BoxError> {
        let outcome = self.run.start(&self.stage.layout, host).and_then(|status| {
            if !self.subscriptions.is_empty() {
                self.subscriptions.start(self.run.probe(&self.stage.layout, host.time())?);
            }
            Ok(status)
        });
        self.passed_on(outcome)
    }

    fn advance(&mut self, limit: f64, host: &mut Host<'_>) -> Result<Status, BoxError> {
        let outcome = if self.subscriptions.is_empty() {
            self.run.advance(&self.stage.layout, limit, host)
        } else {
            self.subscriptions.advance(&mut self.run, &self.stage.layout, limit, host)
        };
        self.passed_on(outcome)
    }

    fn read(&mut self, variable: Variable, time: f64) -> Result<f64, BoxError> {
        let index = variable.index() as usize;
        if self.failure.is_some() {
            return Ok(f64::NAN);
        }
        if self.stage.probes().all.get(index).is_none_or(|probe| probe.handle != variable) {
            return Err("a variable of another model was read".into());
        }
        let outcome = self.run.probe(&self.stage.layout, time).map(|row| row[index]);
        self.passed_on(outcome)
    }

    fn set_input(&mut self, input: Variable, value: f64, cause: Option<EventId>) {
        let index = input.index() as usize;
        let Some(probe) = self.stage.probes().all.get(index) else { return };
        self.run.inputs.extend(probe.slot.map(|slot| (slot, value)));
        if let Some(journal) = &mut self.run.machine.journal {
            journal.changed_in[index] = cause;
            journal.begin(Some("the model's new inputs"), cause);
        }
    }

    fn settle(&mut self, host: &mut Host<'_>) -> Result<Status, BoxError> {
        let outcome = self.run.settle_all(&self.stage.layout, host).and_then(|status| {
            if !self.subscriptions.is_empty() {
                self.subscriptions.report(&mut self.run, &self.stage.layout, host.time(), host)?;
            }
            Ok(status)
        });
        self.passed_on(outcome)
    }

    fn finish(&mut self, reason: &FinishReason, host: &mut Host<'_>) -> Result<(), BoxError> {
        if matches!(reason, FinishReason::Failed(_) | FinishReason::Interrupted) {
            return Ok(());
        }
        self.run.machine.journal.iter_mut().for_each(|journal| journal.begin(Some("the model's end"), None));
        let outcome = self.run.finish(&self.stage.layout, host);
        self.passed_on(outcome)
    }
}
