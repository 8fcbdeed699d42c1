//! The problem that is solved at the start, in which states, `pre` values and free parameters are unknown too.
//!
//! Where the equations leave a choice, start values fill it. Equations that determine nothing are set aside, to be
//! checked once the others are solved.

use flowjump_code::{Graph, Slot};
use flowjump_model::FlatModel;
use flowjump_syntax::Diagnostic;

use super::problem::{Analyzer, Problem};
use super::relaxation::Relaxed;
use crate::Names;
use crate::lists::Lists;
use crate::rewrite::Substitution;
use crate::system::{Equation, INITIAL, Name, Role, System, TERMINAL};

pub(crate) struct Initial {
    pub problem: Problem,
    pub surplus: Vec<Equation>,
    pub relaxed: Option<Relaxed>,
    /// Gives an expression its meaning at the start.
    pub meaning: Substitution,
}

/// `equations` are those of `simulation`, as they were before `initial()` and `homotopy` were taken out.
pub(crate) fn pose(
    model: &FlatModel,
    system: &mut System,
    mut equations: Vec<Equation>,
    (simulation, states): (&Problem, &[Slot]),
    analyzer: &mut Analyzer,
) -> Initial {
    let mut replacements = vec![(INITIAL, Graph::ONE), (TERMINAL, Graph::ZERO)];
    replacements.extend(system.samplers.iter().map(|sampler| (sampler.result, Graph::ZERO)));
    let mut is_unknown = vec![false; system.variables.len()];
    for (index, variable) in system.variables.iter().enumerate() {
        is_unknown[index] = match (variable.name, variable.role) {
            (_, Role::Continuous | Role::Discrete | Role::FreeParameter) => true,
            (Name::Pre(base), Role::Given) if system.variables[base.index()].role == Role::Discrete => true,
            (Name::Pre(base), Role::Given) => {
                let is_sampler = system.variables[base.index()].role == Role::Given;
                replacements.push((Slot::new(index), if is_sampler { Graph::ZERO } else { system.graph.load(base) }));
                false
            }
            _ => false,
        };
    }
    let mut meaning = Substitution::new(replacements);
    equations.extend_from_slice(&simulation.equations[equations.len()..]);
    equations.extend_from_slice(&system.initial_equations);
    meaning.apply_to(&mut system.graph, &mut equations);

    let (mut problem, mut edges) = (Problem::default(), Lists::default());
    for (row, mut equation) in equations.into_iter().enumerate() {
        let is_unchanged = |old: &Equation| (old.left, old.right) == (equation.left, equation.right);
        if simulation.equations.get(row).is_some_and(is_unchanged) {
            problem.reads.push(simulation.reads[row].iter().copied());
            problem.equations.push(equation);
        } else {
            // What is left of a `when` is `v = pre(v)`, which may determine either.
            let is_watch = (system.equations.len()..system.equations.len() + system.watches.len()).contains(&row);
            equation.assigns &= is_watch || row >= simulation.equations.len();
            problem.push(equation, &system.graph, analyzer);
        }
        edges.push(analyzer.candidates(system, &equation, &problem.reads[row], |slot| is_unknown[slot.index()]));
        if let Some(slot) = simulation.matching.variable_of(row).filter(|slot| edges[row].contains(slot)) {
            problem.matching.assign(row, slot);
        }
    }
    let mut surplus = problem.matching.complete(0..simulation.equations.len(), &edges);
    surplus.extend(problem.matching.complete(simulation.equations.len()..edges.len(), &edges));
    let surplus = surplus.into_iter().map(|row| problem.equations[row]).collect();

    let unknowns = Vec::from_iter((0..is_unknown.len()).map(Slot::new).filter(|slot| is_unknown[slot.index()]));
    let mut lack = unknowns.iter().filter(|&&slot| problem.matching.row_of(slot).is_none()).count();
    let mut guessed = Vec::new();
    problem.matching.forget();
    for slot in if lack > 0 { by_claim_to_start(system, unknowns, states) } else { Vec::new() } {
        let (row, equation) = (edges.len(), system.start_equation(slot));
        problem.push(equation, &system.graph, analyzer);
        edges.push([slot]);
        if problem.matching.augment(row, &edges, |_| true) {
            problem.matching.forget();
            guessed.extend(Some(slot).filter(|&slot| !matches!(system.variable(slot).name, Name::Pre(_))));
            lack -= 1;
        }
        if lack == 0 {
            break;
        }
    }
    warn_of_guesses(model, system, guessed);
    let relaxed = Relaxed::new(system, &problem, simulation.equations.len());
    Initial { problem, surplus, relaxed, meaning }
}

/// The unknowns, those first whose start value the modeller most likely meant to hold.
fn by_claim_to_start(system: &System, mut unknowns: Vec<Slot>, states: &[Slot]) -> Vec<Slot> {
    unknowns.sort_by_cached_key(|&slot| {
        let variable = system.variable(slot);
        let class = match (variable.name, variable.role) {
            (Name::Pre(_), _) => 0,
            _ if states.binary_search(&slot).is_ok() => 1,
            (_, Role::FreeParameter) => 2,
            _ => 3,
        };
        (class, variable.start.is_none(), variable.start_depth)
    });
    unknowns
}

fn warn_of_guesses(model: &FlatModel, system: &mut System, mut guessed: Vec<Slot>) {
    let names = Names { model, variables: &system.variables };
    guessed.retain(|&slot| names.is_declared(slot));
    let Some(&first) = guessed.first() else { return };
    let message = format!("no initial equation determines {}, so start values are used", names.list(guessed));
    let warning = names.label(Diagnostic::warning(message), system.variables[first.index()].origin, "");
    system.warnings.push(*warning.hint("add `fixed = true` where the start value is meant"));
}
