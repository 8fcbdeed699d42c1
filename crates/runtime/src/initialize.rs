//! Solves the initial problem, which leaves each variable's value in its slot.

use flowjump_backend::program::{Procedure, Relaxation, Search, Start};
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
/// The lengths that are tried for the first step towards a steady state, and those between which the steps go on.
const FIRST_STEPS: [f64; 3] = [1e-2, 1e-5, 1e-8];
const STEP_RANGE: std::ops::Range<f64> = 1e-12..1e12;
const MOST_STEPS: usize = 200;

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
        if !start.relaxation.as_ref().is_some_and(|relaxation| self.find_rest(&start.solve, relaxation))
            && !self.follow_homotopy(&start.solve, Effort::Thorough)
        {
            self.run_checked(&start.solve.procedure, 0)?;
        }
        self.check_surplus(start)?;
        let mut outcome = Outcome::default();
        self.apply(&start.effects, 0, &mut Warned::default(), &mut outcome)?;
        self.core.memory[INITIAL.index()] = 0.0;
        Ok(outcome.terminated)
    }

    /// Runs a procedure with an effort. On failure, memory is as it was before.
    fn attempt(&mut self, procedure: &Procedure, effort: Effort) -> bool {
        let before = self.core.memory.clone();
        (self.effort, self.epoch) = (effort, self.epoch + 1);
        let converged = self.run(procedure, 0);
        self.effort = Effort::Thorough;
        if !converged {
            self.core.memory = before;
        }
        converged
    }

    fn search_nearby(&mut self, search: &Search) -> bool {
        self.follow_homotopy(search, Effort::Nearby) || self.attempt(&search.procedure, Effort::Nearby)
    }

    /// Looks for a steady state near the start values, and then where the model's dynamics lead from them. On failure,
    /// memory is as it was before.
    fn find_rest(&mut self, steady: &Search, relaxation: &Relaxation) -> bool {
        if self.search_nearby(steady) {
            return true;
        }
        let guesses = self.core.memory.clone();
        let found = self.relax(relaxation) && self.attempt(&steady.procedure, Effort::Nearby);
        if !found {
            self.core.memory = guesses;
        }
        found
    }

    /// False if not even a first step can be taken.
    fn relax(&mut self, Relaxation { step, pace, anchors }: &Relaxation) -> bool {
        let first = FIRST_STEPS.into_iter().find(|length| {
            self.core.memory[*pace] = 1.0 / length;
            self.search_nearby(step)
        });
        let Some(mut length) = first else { return false };
        for _ in 0..MOST_STEPS {
            let memory = &mut self.core.memory;
            anchors.iter().for_each(|&(variable, anchor)| memory[anchor] = memory[variable]);
            memory[*pace] = 1.0 / length;
            length *= if self.attempt(&step.procedure, Effort::Nearby) { 4.0 } else { 0.1 };
            if !STEP_RANGE.contains(&length) {
                break;
            }
        }
        true
    }

    /// `effort` goes into the simplified problem. On failure, memory is as it was before.
    fn follow_homotopy(&mut self, Search { procedure, homotopy }: &Search, effort: Effort) -> bool {
        let Some(unknowns) = homotopy else { return false };
        let guesses = self.core.memory.clone();
        let mut solved = guesses.clone();
        let mut x = Vec::from_iter(unknowns.iter().map(|&place| guesses[place]));
        let followed = continuation(&mut x, |lambda, x| {
            self.core.memory.copy_from_slice(&solved);
            unknowns.iter().zip(&*x).for_each(|(&place, &value)| self.core.memory[place] = value);
            self.core.memory[HOMOTOPY.index()] = lambda;
            let converged = self.attempt(procedure, if lambda == 0.0 { effort } else { Effort::Nearby });
            if converged {
                unknowns.iter().zip(x).for_each(|(&place, value)| *value = self.core.memory[place]);
                solved.copy_from_slice(&self.core.memory);
            }
            converged
        });
        if let Err(stalled) = followed {
            // The end of the path may be a better guess than the start values.
            self.core.memory.copy_from_slice(&solved);
            self.core.memory[HOMOTOPY.index()] = 1.0;
            if stalled.reached.is_none() || !self.attempt(procedure, effort) {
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
