//! Choices whose conditions are not known at translation time.

use std::sync::Arc;

use flowjump_code::{Graph, NodeId};
use flowjump_model::execute::{self, Domain};
use flowjump_model::{Expr, MAX_STEPS, Value};
use flowjump_syntax::{Diagnostic, Result, Severity, Span};

use super::{Scalarizer, Scope, Val};

/// What each branch of a choice gives.
pub(super) struct Arms<T> {
    pub conditional: Vec<(NodeId, T)>,
    pub otherwise: T,
}

impl<T> Arms<T> {
    pub fn merge(self, mut select: impl FnMut(NodeId, T, T) -> Result<T>) -> Result<T> {
        self.conditional
            .into_iter()
            .rev()
            .try_fold(self.otherwise, |rest, (condition, arm)| select(condition, arm, rest))
    }
}

impl Scalarizer<'_> {
    /// `a and b`, where `b` is evaluated only if `a` holds.
    pub(super) fn both(&mut self, a: NodeId, b: NodeId) -> NodeId {
        self.graph().select(a, b, Graph::ZERO)
    }

    fn narrow(&mut self, condition: NodeId) {
        let Scope { guard, live, .. } = self.scope;
        (self.scope.guard, self.scope.live) = (self.both(guard, condition), self.both(live, condition));
    }

    pub(super) fn under<T>(&mut self, condition: NodeId, step: impl FnOnce(&mut Self) -> T) -> T {
        self.within(self.scope, |scalarizer| {
            scalarizer.narrow(condition);
            step(scalarizer)
        })
    }

    /// Turns an error of the model into one that happens when the current branch is taken.
    pub(super) fn postpone(&mut self, failure: Box<Diagnostic>) -> Result<()> {
        if failure.severity != Severity::Error || self.evaluated > MAX_STEPS || self.spend(0, Span::NONE).is_err() {
            return Err(failure);
        }
        self.require(Graph::ZERO, failure)
    }

    /// The first branch whose condition is not known to be false, with the value of that condition.
    pub(super) fn first_open<B>(&mut self, branches: &[(Expr, B)]) -> Result<Option<(usize, NodeId)>> {
        for (position, (condition, _)) in branches.iter().enumerate() {
            let condition = execute::number(self, condition)?;
            if condition != Graph::ZERO {
                return Ok(Some((position, condition)));
            }
        }
        Ok(None)
    }

    /// Executes each branch that can be taken, under its conditions. `first` is the value of the first condition.
    /// With `may_fail`, a branch that is in error fails at run time and gives no arm.
    pub(super) fn arms<B, T>(
        &mut self,
        first: NodeId,
        branches: &[(Expr, B)],
        otherwise: &B,
        may_fail: bool,
        mut run: impl FnMut(&mut Self, &B) -> Result<T>,
    ) -> Result<Arms<T>> {
        self.within(self.scope, |scalarizer| {
            let mut arms = Vec::new();
            let mut failure = None;
            for position in 0..=branches.len() {
                let (condition, body) = match branches.get(position) {
                    Some((_, body)) if position == 0 => (first, body),
                    Some((condition, body)) => (execute::number(scalarizer, condition)?, body),
                    None => (Graph::ONE, otherwise),
                };
                if condition == Graph::ZERO {
                    continue;
                }
                scalarizer.under(condition, |scalarizer| match run(scalarizer, body) {
                    Ok(arm) => {
                        arms.push((condition, arm));
                        Ok(())
                    }
                    Err(error) if may_fail => scalarizer.postpone(failure.insert(error).clone()),
                    Err(error) => Err(error),
                })?;
                if condition == Graph::ONE {
                    break;
                }
                let passed = scalarizer.graph().not(condition);
                scalarizer.narrow(passed);
            }
            match arms.pop() {
                Some((_, otherwise)) => Ok(Arms { conditional: arms, otherwise }),
                None => Err(failure.unwrap_or_else(|| execute::unknown(scalarizer.scope.origin.span))),
            }
        })
    }

    /// `if condition then a else b`, for values of one shape.
    pub(super) fn merge(&mut self, condition: NodeId, a: &Val, b: &Val, span: Span) -> Result<Val> {
        let mut merge_all = |a: &[Val], b: &[Val]| {
            self.spend(a.len(), span)?;
            a.iter().zip(b).map(|(a, b)| self.merge(condition, a, b, span)).collect::<Result<Vec<_>>>()
        };
        match (a, b) {
            (Value::Array(x), Value::Array(y)) if Arc::ptr_eq(x, y) => Ok(a.clone()),
            (Value::Record(x), Value::Record(y)) if Arc::ptr_eq(x, y) => Ok(a.clone()),
            (Value::Array(x), Value::Array(y)) if x.shape == y.shape => {
                Ok(Value::array(&x.shape, merge_all(&x.elements, &y.elements)?))
            }
            (Value::Record(x), Value::Record(y)) if x.len() == y.len() => merge_all(x, y).map(Value::record),
            (Value::Number(x), Value::Number(y)) => Ok(Value::Number(self.graph().select(condition, *x, *y))),
            _ if a == b => Ok(a.clone()),
            (Value::Text(_) | Value::Handle(_), Value::Text(_) | Value::Handle(_)) => {
                let (x, y) = (self.leaf_node(a), self.leaf_node(b));
                Ok(Value::Handle(self.graph().select(condition, x, y)))
            }
            _ => Err(Diagnostic::unsupported("the size of this value depends on a condition that changes in the run")
                .at(span, "the branches differ here")),
        }
    }
}
