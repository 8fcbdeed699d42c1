//! Solves the initial problem, which leaves each variable's value in its slot.

use flowjump_backend::program::Start;
use flowjump_backend::system::{HOMOTOPY, INITIAL, TIME, TOLERANCE};
use flowjump_code::Slot;
use flowjump_numerics::continuation;
use flowjump_syntax::{Diagnostic, Result};

use crate::assertions::{Outcome, Warned};
use crate::failure::shown;
use crate::machine::{Effort, Machine};
use crate::settings::Settings;

/// An initial equation that determines nothing must hold to this fraction of its sides.
const SURPLUS_TOLERANCE: f64 = 1e-6;

impl Machine {
    /// Gives the message of a `terminate`.
    pub fn initialize(&mut self, start: &Start, settings: &Settings, inputs: &[(Slot, f64)]) -> Result<Option<String>> {
        let memory = &mut self.core.memory;
        memory[TIME.index()] = settings.start;
        memory[INITIAL.index()] = 1.0;
        memory[HOMOTOPY.index()] = 1.0;
        memory[TOLERANCE.index()] = settings.tolerance;
        let values: rustc_hash::FxHashMap<_, _> = settings.values.iter().copied().collect();
        start.tunables.iter().for_each(|(name, place)| memory[*place] = values.get(name).copied().unwrap_or(f64::NAN));
        start.inputs.iter().for_each(|slot| memory[slot.index()] = f64::NAN);
        inputs.iter().for_each(|&(slot, value)| memory[slot.index()] = value);
        self.run_checked(&start.guess, 0)?;
        if !start.homotopy.as_ref().is_some_and(|unknowns| self.follow_homotopy(start, unknowns)) {
            self.run_checked(&start.solve, 0)?;
        }
        self.check_surplus(start)?;
        let mut outcome = Outcome::default();
        self.apply(&start.effects, 0, &mut Warned::default(), &mut outcome)?;
        self.core.memory[INITIAL.index()] = 0.0;
        Ok(outcome.terminated)
    }

    /// On failure, memory is as it was before.
    fn follow_homotopy(&mut self, start: &Start, unknowns: &[usize]) -> bool {
        let guesses = self.core.memory.clone();
        let mut solved = guesses.clone();
        let mut x = Vec::from_iter(unknowns.iter().map(|&place| guesses[place]));
        let followed = continuation(&mut x, |lambda, x| {
            self.core.memory.copy_from_slice(&solved);
            unknowns.iter().zip(&*x).for_each(|(&place, &value)| self.core.memory[place] = value);
            self.core.memory[HOMOTOPY.index()] = lambda;
            self.effort = if lambda == 0.0 { Effort::Thorough } else { Effort::Nearby };
            self.epoch += 1;
            let converged = self.run(&start.solve, 0);
            if converged {
                unknowns.iter().zip(x).for_each(|(&place, value)| *value = self.core.memory[place]);
                solved.copy_from_slice(&self.core.memory);
            }
            converged
        });
        self.effort = Effort::Thorough;
        if let Err(stalled) = followed {
            // The end of the path may be a better guess than the start values.
            self.core.memory.copy_from_slice(&solved);
            self.core.memory[HOMOTOPY.index()] = 1.0;
            self.epoch += 1;
            if stalled.reached.is_none() || !self.run(&start.solve, 0) {
                self.core.memory.copy_from_slice(&guesses);
                return false;
            }
        }
        true
    }

    fn check_surplus(&self, start: &Start) -> Result<()> {
        for &(origin, place) in &start.surplus {
            let (left, right) = (self.core.memory[place], self.core.memory[place + 1]);
            let holds = (left - right).abs() <= SURPLUS_TOLERANCE * left.abs().max(right.abs()).max(1e-3);
            if !holds {
                let diagnostic = Diagnostic::error("the model has more initial conditions than it can meet");
                let text = format!("asks for {} = {}", shown(left), shown(right));
                let hint = "the other equations already determine this; remove it, or another `fixed = true`";
                return Err(self.label(diagnostic, origin, &text).hint(hint));
            }
        }
        Ok(())
    }
}
