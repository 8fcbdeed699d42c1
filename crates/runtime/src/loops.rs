//! Solves linear and nonlinear algebraic loops.

use flowjump_backend::program::{LinearLoop, NonlinearLoop, Unknown};
use flowjump_numerics::{Equations, LinearSolver, Newton, NewtonFailure, Pattern};

use crate::failure::shown;
use crate::machine::{Core, Effort, Machine};

pub(crate) enum Solver {
    Linear(Factored),
    Nonlinear(Box<Iteration>),
}

pub(crate) struct Factored {
    solver: LinearSolver,
    matrix: Vec<f64>,
    is_singular: bool,
    epoch: u64,
    x: Vec<f64>,
}

pub(crate) struct Iteration {
    newton: Newton,
    guess: Vec<f64>,
    x: Vec<f64>,
}

#[inline]
fn store(region: &mut [f64], unknowns: &[Unknown], x: &[f64]) {
    unknowns.iter().zip(x).for_each(|(unknown, &value)| region[unknown.place] = value);
}

#[inline]
fn load(region: &[f64], unknowns: &[Unknown], x: &mut [f64]) {
    unknowns.iter().zip(x).for_each(|(unknown, value)| *value = region[unknown.place]);
}

struct Residuals<'a> {
    core: &'a mut Core,
    system: &'a NonlinearLoop,
    offset: usize,
}

impl Equations for Residuals<'_> {
    #[inline]
    fn residual(&mut self, x: &[f64], residuals: &mut [f64]) -> bool {
        let Self { core, system, offset } = self;
        store(&mut core.memory[*offset..], &system.unknowns, x);
        let computed = core.run(&system.residuals, *offset);
        residuals.copy_from_slice(&core.memory[*offset + system.residual_place..][..x.len()]);
        computed
    }

    fn jacobian(&mut self, x: &[f64], pattern: &Pattern, values: &mut [f64]) -> bool {
        let (Core { stage, memory, services, tape }, system) = (&mut *self.core, self.system);
        let inputs = Vec::from_iter(system.unknowns.iter().map(|unknown| unknown.place));
        tape.differentiate(
            (&stage.executable, system.residuals.routine),
            (&mut memory[self.offset..], services),
            (system.residual_place..system.residual_place + x.len(), &inputs),
            |row, column, slope| pattern.position(row, column).into_iter().for_each(|at| values[at] = slope),
        )
    }
}

impl Machine {
    pub fn solve_linear(&mut self, system: &LinearLoop, offset: usize) -> bool {
        let size = system.unknowns.len();
        let mut solver = self.solvers[system.id].take().unwrap_or_else(|| {
            let solver = LinearSolver::new(Pattern::from_entries(size, system.entries.iter().copied()));
            let matrix = vec![f64::NAN; system.entries.len()];
            Box::new(Solver::Linear(Factored { solver, matrix, is_singular: true, epoch: 0, x: vec![0.0; size] }))
        });
        let solved =
            if let Solver::Linear(lu) = &mut *solver { self.solve_factored(system, lu, offset) } else { false };
        self.solvers[system.id] = Some(solver);
        solved
    }

    #[inline]
    fn solve_factored(&mut self, system: &LinearLoop, factored: &mut Factored, offset: usize) -> bool {
        let is_stale = system.matrix.is_none() || factored.epoch != self.epoch;
        if !(system.matrix.iter().all(|matrix| !is_stale || self.assign(matrix, offset))
            && self.assign(&system.sides, offset))
        {
            return false;
        }
        let region = &mut self.core.memory[offset..];
        let matrix = &region[system.matrix_place..][..factored.matrix.len()];
        if is_stale && matrix != factored.matrix {
            factored.matrix.copy_from_slice(matrix);
            factored.is_singular = factored.solver.factor(matrix).is_err();
        }
        factored.epoch = self.epoch;
        let right = &region[system.right_place..][..factored.x.len()];
        if factored.is_singular && system.is_constant {
            if self.explains {
                let equations = system.equations.iter().map(|&origin| (origin, String::new()));
                self.blame_loop("are singular", &system.unknowns, offset, equations);
                let hint =
                    "they repeat or contradict each other; a circuit may lack its ground, or a mechanism its support";
                self.explanation = self.explanation.take().map(|explanation| explanation.hint(hint));
            }
            return false;
        }
        let solved = if factored.is_singular {
            load(region, &system.unknowns, &mut factored.x);
            factored.x.iter_mut().filter(|x| !x.is_finite()).for_each(|x| *x = 0.0);
            factored.solver.solve_singular(&factored.matrix, right, &mut factored.x)
        } else {
            factored.x.copy_from_slice(right);
            factored.solver.solve(&mut factored.x);
            true
        };
        if !solved && self.explains {
            let equations = system.equations.iter().map(|&origin| (origin, String::new()));
            self.blame_loop("are singular and contradict each other", &system.unknowns, offset, equations);
        }
        store(self.region(offset), &system.unknowns, &factored.x);
        solved
    }

    pub fn solve_nonlinear(&mut self, system: &NonlinearLoop, offset: usize) -> bool {
        let Some(mut solver) = self.solvers[system.id].take().or_else(|| self.new_iteration(system, offset)) else {
            return false;
        };
        let solved =
            if let Solver::Nonlinear(newton) = &mut *solver { self.iterate(system, newton, offset) } else { false };
        self.solvers[system.id] = Some(solver);
        solved
    }

    #[cold]
    fn new_iteration(&mut self, system: &NonlinearLoop, offset: usize) -> Option<Box<Solver>> {
        let size = system.unknowns.len();
        let mut newton = Newton::new(Pattern::from_entries(size, system.entries.iter().copied()));
        self.assign(&system.attributes, offset).then_some(())?;
        let attributes = self.region(offset)[system.attribute_place..][..3 * size].as_chunks().0;
        for (unknown, &[nominal, min, max]) in attributes.iter().enumerate() {
            newton.describe(unknown, nominal, min, max);
        }
        Some(Box::new(Solver::Nonlinear(Box::new(Iteration { newton, guess: vec![0.0; size], x: vec![0.0; size] }))))
    }

    fn iterate(&mut self, system: &NonlinearLoop, iteration: &mut Iteration, offset: usize) -> bool {
        let Iteration { newton, guess, x } = iteration;
        let core = &mut self.core;
        load(&core.memory[offset..], &system.unknowns, guess);
        x.copy_from_slice(guess);
        let mut equations = Residuals { core, system, offset };
        let outcome = match self.effort {
            Effort::Nearby if newton.solve_nearby(&mut equations, x) => Ok(()),
            Effort::Nearby => Err(NewtonFailure::NoConvergence),
            Effort::Thorough => newton.solve(&mut equations, x),
        };
        let Err(failure) = outcome else { return true };
        store(self.region(offset), &system.unknowns, guess);
        if self.explains && (failure != NewtonFailure::Unusable || self.assign(&system.residuals, offset)) {
            self.blame_iteration(system, newton, failure, offset);
        }
        false
    }

    #[cold]
    fn blame_iteration(&mut self, system: &NonlinearLoop, newton: &Newton, failure: NewtonFailure, offset: usize) {
        let mut order: Vec<usize> = (0..system.equations.len()).collect();
        order.sort_by(|&a, &b| newton.scaled_residual(b).abs().total_cmp(&newton.scaled_residual(a).abs()));
        let residual = |index: usize| format!("off by {}", shown(newton.residuals()[index]));
        let equations = order.into_iter().map(|index| (system.equations[index], residual(index)));
        let problem = if failure == NewtonFailure::Singular { "are singular" } else { "could not be solved" };
        self.blame_loop(problem, &system.unknowns, offset, equations);
        let hint = "check that they have a solution, and give these variables `start` values nearer to it";
        self.explanation = self.explanation.take().map(|explanation| explanation.hint(hint));
    }
}
