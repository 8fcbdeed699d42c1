//! Equations and statements as they are written.

use super::{Call, Expr, ForIndex, Reference};
use crate::Span;

#[derive(Debug)]
pub struct Section<T> {
    pub initial: bool,
    /// Of the keyword.
    pub span: Span,
    pub items: Vec<T>,
}

#[derive(Debug)]
pub struct Equation {
    pub kind: EquationKind,
    pub span: Span,
}

#[derive(Debug)]
pub enum EquationKind {
    Equal(Expr, Expr),
    Connect(Reference, Reference),
    Call(Box<Call>),
    If { branches: Vec<(Expr, Vec<Equation>)>, otherwise: Vec<Equation> },
    When(Vec<(Expr, Vec<Equation>)>),
    For(Vec<ForIndex>, Vec<Equation>),
}

#[derive(Debug)]
pub struct Statement {
    pub kind: StatementKind,
    pub span: Span,
}

#[derive(Debug)]
pub enum StatementKind {
    /// The target is a reference or a tuple.
    Assign(Expr, Expr),
    Call(Box<Call>),
    Break,
    Return,
    If {
        branches: Vec<(Expr, Vec<Statement>)>,
        otherwise: Vec<Statement>,
    },
    When(Vec<(Expr, Vec<Statement>)>),
    For(Vec<ForIndex>, Vec<Statement>),
    While(Expr, Vec<Statement>),
}

impl Equation {
    /// Whether the test holds for this equation or any within it.
    pub fn any(&self, test: &impl Fn(&Equation) -> bool) -> bool {
        let within = |body: &[Equation]| body.iter().any(|equation| equation.any(test));
        test(self)
            || match &self.kind {
                EquationKind::If { branches, otherwise } => {
                    branches.iter().any(|(_, body)| within(body)) || within(otherwise)
                }
                EquationKind::When(branches) => branches.iter().any(|(_, body)| within(body)),
                EquationKind::For(_, body) => within(body),
                _ => false,
            }
    }

    /// Visits every reference, also those in subscripts.
    pub fn references<'a>(&'a self, visit: &mut dyn FnMut(&'a Reference)) {
        let (branches, rest): (&[_], &[_]) = match &self.kind {
            EquationKind::Equal(left, right) => return [left, right].iter().for_each(|side| side.references(visit)),
            EquationKind::Connect(a, b) => return [a, b].iter().for_each(|end| end.references(visit)),
            EquationKind::Call(call) => return call.references(visit),
            EquationKind::If { branches, otherwise } => (branches, otherwise),
            EquationKind::When(branches) => (branches, &[]),
            EquationKind::For(indices, body) => {
                indices.iter().flat_map(|index| &index.range).for_each(|range| range.references(visit));
                (&[], body)
            }
        };
        branches.iter().for_each(|(condition, _)| condition.references(visit));
        branches.iter().flat_map(|(_, body)| body).chain(rest).for_each(|equation| equation.references(visit));
    }
}

impl Statement {
    /// Visits every reference, also those in subscripts.
    pub fn references<'a>(&'a self, visit: &mut dyn FnMut(&'a Reference)) {
        let (branches, rest): (&[_], &[_]) = match &self.kind {
            StatementKind::Assign(target, value) => return [target, value].iter().for_each(|e| e.references(visit)),
            StatementKind::Call(call) => return call.references(visit),
            StatementKind::Break | StatementKind::Return => return,
            StatementKind::If { branches, otherwise } => (branches, otherwise),
            StatementKind::When(branches) => (branches, &[]),
            StatementKind::For(indices, body) => {
                indices.iter().flat_map(|index| &index.range).for_each(|range| range.references(visit));
                (&[], body)
            }
            StatementKind::While(condition, body) => {
                condition.references(visit);
                (&[], body)
            }
        };
        branches.iter().for_each(|(condition, _)| condition.references(visit));
        branches.iter().flat_map(|(_, body)| body).chain(rest).for_each(|statement| statement.references(visit));
    }
}
