//! Carries an event past an instant in which no mode agrees with the equations.
//!
//! In `slips = s > 1 or pre(slips) and s > 0.5`, where slipping lowers `s` below 1, neither value of `slips` agrees
//! until `pre(slips)` is true. So the switches take the values that they first propose, and the next instant has to
//! find a mode that agrees. An event never ends on such an instant.

use flowjump_backend::program::{MixedLoop, Part, Step};
use flowjump_syntax::{Diagnostic, Result, Severity};

use crate::machine::Machine;

impl Machine {
    /// Solves an instant that has ended in `failure` once more. Gives the warning for it.
    #[cold]
    pub fn solve_provisionally(&mut self, layout: &Part, failure: Box<Diagnostic>) -> Result<Box<Diagnostic>> {
        let (event, offset) = (&layout.event, layout.offset);
        let region = self.region(offset);
        let discrete = [&event.carried[..event.continuous.start], &event.carried[event.continuous.end..event.unlogged]];
        discrete.into_iter().flatten().for_each(|one| region[one.value] = region[one.before]);
        let mut has_disagreed = false;
        let is_solved = event.instant.steps.iter().all(|step| match step {
            Step::Mixed(system) => self.solve_or_propose(system, offset, &mut has_disagreed),
            _ => self.run_steps(std::slice::from_ref(step), offset),
        });
        if !(is_solved && has_disagreed) {
            return Err(failure);
        }
        let notes = vec!["they took the values that they first proposed, and the next instant agreed".to_owned()];
        Ok(Box::new(Diagnostic { severity: Severity::Warning, notes, hints: Vec::new(), ..*failure }))
    }

    fn solve_or_propose(&mut self, system: &MixedLoop, offset: usize, has_disagreed: &mut bool) -> bool {
        let region = self.region(offset);
        let held = Vec::from_iter(system.switches.iter().map(|switch| (switch.place, region[switch.place])));
        if self.solve_mixed(system, offset) {
            return true;
        }
        held.into_iter().for_each(|(place, value)| self.region(offset)[place] = value);
        *has_disagreed = true;
        self.try_mode(system, offset) && self.adopt(system, offset, |_| true) && self.try_mode(system, offset)
    }
}
