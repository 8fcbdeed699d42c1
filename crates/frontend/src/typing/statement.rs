//! Statements (specification, chapter 11), and the calls that may also stand as equations.

use flowjump_model::execute::with_stack;
use flowjump_model::{Call, Expr, Statement, StatementKind, Type};
use flowjump_syntax::ast::{self, ForIndex};
use flowjump_syntax::{Result, Span};

use super::builtin::slots;
use super::call::Callable;
use super::{Site, Typed};
use crate::instance::{ASSERTION_LEVEL, Flattener, error};

/// A call whose value is not a part of an expression.
pub(crate) enum Action {
    Assert {
        condition: Expr,
        message: Expr,
        level: Option<Expr>,
    },
    Terminate(Expr),
    Reinit {
        state: Expr,
        value: Expr,
    },
    Call {
        targets: Vec<Option<Expr>>,
        call: Call,
    },
    /// An operator without effects, or one that shapes the connection graph.
    Nothing,
}

impl Flattener<'_> {
    pub fn action(&mut self, site: &mut Site, call: &ast::Call, span: Span) -> Result<Action> {
        let name = match self.callable(site, &call.function)? {
            Callable::Builtin(name) => name,
            callable => {
                let (call, _) = self.call_with_outputs(site, callable, call, span)?;
                return Ok(Action::Call { targets: Vec::new(), call });
            }
        };
        Ok(match name.as_str() {
            "assert" => {
                let ([condition, message], [level]) = slots(call, ["condition", "message"], ["level"], span)?;
                let level = level.map(|level| self.scalar(site, level, Type::Enumeration(ASSERTION_LEVEL)));
                Action::Assert {
                    level: level.transpose()?.map(|level| level.expr),
                    condition: self.scalar(site, condition, Type::Boolean)?.expr,
                    message: self.scalar(site, message, Type::String)?.expr,
                }
            }
            "terminate" => {
                let ([message], []) = slots(call, ["message"], [], span)?;
                Action::Terminate(self.scalar(site, message, Type::String)?.expr)
            }
            "reinit" => {
                let ([state, value], []) = slots(call, ["x", "expr"], [], span)?;
                let (state, value) = (self.target(site, state)?, self.expression(site, value)?);
                if state.ty != Type::Real {
                    return Err(self.expected("a Real variable", &state));
                }
                Action::Reinit { value: self.convert(value, state.ty, &state.dims)?.expr, state: state.expr }
            }
            _ => self.builtin(site, &name, call, span).map(|_| Action::Nothing)?,
        })
    }

    fn target(&mut self, site: &mut Site, written: &ast::Expr) -> Result<Typed> {
        let ast::ExprKind::Reference(name) = &written.kind else {
            return Err(error("only a variable can be given a value", written.span, "this is none"));
        };
        if site.iterators.iter().any(|(iterator, _)| *iterator == name.parts[0].name) {
            return Err(error(format!("the iterator `{name}` cannot be given a value"), written.span, "assigned here"));
        }
        self.expression(site, written)
    }

    /// `(a, , c) = f(x)`
    pub fn outputs_to(&mut self, site: &mut Site, written: &[Option<ast::Expr>], value: &ast::Expr) -> Result<Action> {
        let ast::ExprKind::Call(call) = &value.kind else {
            return Err(error("a list in parentheses can only take the outputs of a call", value.span, "this is none"));
        };
        let callable = self.callable(site, &call.function)?;
        if let Callable::Builtin(name) = &callable {
            // One that is not supported says so.
            self.builtin(site, name, call, value.span)?;
        }
        let (flat, outputs) = self.call_with_outputs(site, callable, call, value.span)?;
        if written.len() > outputs.len() {
            let message = format!("`{}` has {} outputs, not {}", call.function, outputs.len(), written.len());
            return Err(error(message, value.span, "called here"));
        }
        let mut targets = Vec::with_capacity(written.len());
        for (target, output) in written.iter().zip(outputs) {
            let target = target.as_ref().map(|target| self.target(site, target)).transpose()?;
            targets.push(match target {
                Some(target)
                    if self.is_assignable(output.ty, target.ty)
                        && super::meet(&target.dims, &output.dims).is_some() =>
                {
                    Some(self.retype(target, output.ty)?.expr)
                }
                Some(target) => return Err(self.mismatch("this variable cannot take this output", &target, &output)),
                None => None,
            });
        }
        Ok(Action::Call { targets, call: flat })
    }

    pub fn statements(&mut self, site: &mut Site, written: &[ast::Statement]) -> Result<Vec<Statement>> {
        let mut statements = Vec::with_capacity(written.len());
        for statement in written {
            with_stack(|| self.statement(site, statement, &mut statements))?;
        }
        Ok(statements)
    }

    fn statement(&mut self, site: &mut Site, written: &ast::Statement, out: &mut Vec<Statement>) -> Result<()> {
        use ast::StatementKind::*;
        let span = written.span;
        let kind = match &written.kind {
            Assign(ast::Expr { kind: ast::ExprKind::Tuple(targets), .. }, value) => {
                self.outputs_to(site, targets, value)?.statement()
            }
            Assign(target, value) => {
                let (target, value) = (self.target(site, target)?, self.expression(site, value)?);
                let value = self.convert(value, target.ty, &target.dims);
                let value = value.map_err(|error| error.at(target.span(), "assigned to this"))?;
                Some(StatementKind::Assign { target: target.expr, value: value.expr })
            }
            Call(call) => self.action(site, call, span)?.statement(),
            Break => Some(StatementKind::Break),
            Return => Some(StatementKind::Return),
            If { branches, otherwise } => return self.if_statement(site, branches, otherwise, span, out),
            When(written) => {
                let branches = written.iter().map(|(condition, body)| {
                    let condition = self.expression(site, condition)?;
                    Ok((self.when_condition(condition)?, self.statements(site, body)?))
                });
                Some(StatementKind::When(branches.collect::<Result<_>>()?))
            }
            For(indices, body) => {
                out.extend(self.for_statement(site, indices, body, span)?);
                None
            }
            While(condition, body) => Some(StatementKind::While {
                condition: self.scalar(site, condition, Type::Boolean)?.expr,
                body: self.statements(site, body)?,
            }),
        };
        out.extend(kind.map(|kind| Statement { kind, span }));
        Ok(())
    }

    /// Conditions become structural only if a branch is not valid.
    fn if_statement(
        &mut self,
        site: &mut Site,
        written: &[(ast::Expr, Vec<ast::Statement>)],
        otherwise: &[ast::Statement],
        span: Span,
        out: &mut Vec<Statement>,
    ) -> Result<()> {
        let (mut conditions, mut bodies) =
            self.open_branches(site, written, otherwise, |this, site, body| this.statements(site, body))?;
        if bodies.iter().any(Result::is_err) {
            self.drop_untaken(&mut conditions, &mut bodies)?;
        }
        let mut bodies = bodies.into_iter().collect::<Result<Vec<_>>>()?;
        let otherwise = bodies.pop().unwrap_or_default();
        if conditions.is_empty() {
            out.extend(otherwise);
        } else {
            out.push(Statement {
                kind: StatementKind::If { branches: conditions.into_iter().zip(bodies).collect(), otherwise },
                span,
            });
        }
        Ok(())
    }

    pub fn when_condition(&mut self, condition: Typed) -> Result<Expr> {
        if condition.ty != Type::Boolean || condition.dims.len() > 1 {
            return Err(self.expected("a Boolean or a vector of them", &condition));
        }
        Ok(condition.expr)
    }

    fn for_statement(
        &mut self,
        site: &mut Site,
        indices: &[ForIndex],
        body: &[ast::Statement],
        span: Span,
    ) -> Result<Vec<Statement>> {
        let Some((index, inner)) = indices.split_first() else { return self.statements(site, body) };
        let range =
            self.iteration_range(site, index, &|visit| body.iter().for_each(|statement| statement.references(visit)))?;
        site.scoped(|site| {
            let iteration = site.declare(index, &range);
            match with_stack(|| self.for_statement(site, inner, body, span)) {
                Err(_) if range.is_empty() => Ok(Vec::new()),
                body => Ok(vec![Statement { kind: StatementKind::For(iteration, body?), span }]),
            }
        })
    }
}

impl Action {
    fn statement(self) -> Option<StatementKind> {
        Some(match self {
            Self::Assert { condition, message, level } => StatementKind::Assert { condition, message, level },
            Self::Terminate(message) => StatementKind::Terminate(message),
            Self::Reinit { state, value } => StatementKind::Reinit { state, value },
            Self::Call { targets, call } => StatementKind::Call { targets, call },
            Self::Nothing => return None,
        })
    }
}
