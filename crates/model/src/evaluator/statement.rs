//! Runs the statements of a function.

use flowjump_syntax::{Diagnostic, Result, Severity, Span};

use super::Evaluator;
use crate::execute::{self, Domain};
use crate::{Expr, Local, Statement, StatementKind};

/// What follows a statement.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Flow {
    Next,
    Break,
    Return,
}

/// What the user is told when an `assert` fails.
pub fn assertion_failure(message: &str, is_error: bool, span: Span) -> Box<Diagnostic> {
    let severity = if is_error { Severity::Error } else { Severity::Warning };
    Diagnostic::new(severity, format!("assertion failed: {message}")).at(span, "this does not hold")
}

impl Evaluator<'_> {
    pub(super) fn block(&mut self, declared: &[Local], statements: &[Statement]) -> Result<Flow> {
        for statement in statements {
            let flow = self.statement(declared, statement)?;
            if flow != Flow::Next {
                return Ok(flow);
            }
        }
        Ok(Flow::Next)
    }

    fn holds(&mut self, condition: &Expr) -> Result<bool> {
        Ok(execute::number(self, condition)? != 0.0)
    }

    fn statement(&mut self, declared: &[Local], statement: &Statement) -> Result<Flow> {
        let span = statement.span;
        self.spend(2, span)?;
        match &statement.kind {
            StatementKind::Assign { target, value } => {
                let value = self.evaluate(value)?;
                execute::assign(self, declared, target, value)?;
            }
            StatementKind::Call { targets, call } => {
                let (function, arguments) = execute::arguments(self, call, span)?;
                let outputs = self.call(function, arguments, span)?;
                execute::assign_outputs(self, declared, targets, outputs)?;
            }
            StatementKind::If { branches, otherwise } => {
                let mut taken = otherwise;
                for (condition, body) in branches {
                    if self.holds(condition)? {
                        taken = body;
                        break;
                    }
                }
                return execute::with_stack(|| self.block(declared, taken));
            }
            StatementKind::For(iteration, body) => {
                let items = execute::items(self, &iteration.range)?;
                let mut positions = 0..items.count();
                return self.repeat(declared, body, span, |evaluator| {
                    let item = positions.next().map(|position| items.get(evaluator, position));
                    Ok(item.map(|item| evaluator.bind(iteration.iterator, item)).is_some())
                });
            }
            StatementKind::While { condition, body } => {
                return self.repeat(declared, body, span, |evaluator| evaluator.holds(condition));
            }
            StatementKind::Break => return Ok(Flow::Break),
            StatementKind::Return => return Ok(Flow::Return),
            StatementKind::Assert { condition, message, level } => {
                if !self.holds(condition)? {
                    let message = self.evaluate(message)?.text().cloned().unwrap_or_default();
                    let level = level.as_ref().map(|level| execute::number(self, level)).transpose()?;
                    if level != Some(1.0) {
                        return Err(assertion_failure(&message, true, condition.span));
                    }
                    self.spend(100 + message.len(), span)?;
                    self.environment.warn(*assertion_failure(&message, false, condition.span));
                }
            }
            StatementKind::When(_) | StatementKind::Reinit { .. } | StatementKind::Terminate(_) => {
                return Err(Diagnostic::error("this statement is not allowed in a function").at(span, "used here"));
            }
        }
        Ok(Flow::Next)
    }

    fn repeat(
        &mut self,
        declared: &[Local],
        body: &[Statement],
        span: Span,
        mut goes_on: impl FnMut(&mut Self) -> Result<bool>,
    ) -> Result<Flow> {
        while goes_on(self)? {
            self.spend(2, span)?;
            match execute::with_stack(|| self.block(declared, body))? {
                Flow::Next => {}
                Flow::Break => break,
                Flow::Return => return Ok(Flow::Return),
            }
        }
        Ok(Flow::Next)
    }
}
