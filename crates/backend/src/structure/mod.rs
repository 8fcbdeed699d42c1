//! Which equation determines which variable, and which variables are states.

mod aliases;
pub(crate) mod balance;
mod elimination;
pub(crate) mod hidden_constraints;
mod index_reduction;
pub(crate) mod initial;
mod late_inlining;
mod matching;
pub(crate) mod problem;
pub(crate) mod relaxation;
pub(crate) mod semi_linear;
pub(crate) mod simulation;
pub(crate) mod state_selection;
pub(crate) mod state_sets;
