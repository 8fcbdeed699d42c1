//! Walks over expressions and statements.

use crate::{Call, Expr, ExprKind, Statement, StatementKind, Subscript};

impl Expr {
    /// Visits the direct operands.
    pub fn children<'a>(&'a self, mut visit: impl FnMut(&'a Expr)) {
        use ExprKind::*;
        match &*self.kind {
            Real(_) | Integer(_) | Boolean(_) | String(_) | Enumeration(..) | Time | Variable(_) | Local(_) => {}
            Unary(_, operand) | Field(operand, _) => visit(operand),
            Binary(_, a, b) => [a, b].into_iter().for_each(visit),
            Builtin(_, operands) | Array(operands) | Record(_, operands) => operands.iter().for_each(visit),
            If { branches, otherwise } => {
                branches.iter().flat_map(|(condition, value)| [condition, value]).chain([otherwise]).for_each(visit);
            }
            Range { start, step, stop } => [start].into_iter().chain(step).chain([stop]).for_each(visit),
            Comprehension { iteration, body, .. } => [&iteration.range, body].into_iter().for_each(visit),
            Index(array, subscripts) => {
                visit(array);
                for subscript in subscripts {
                    if let Subscript::Index(index) = subscript {
                        visit(index);
                    }
                }
            }
            Call(call, _) | Closure(call) => call.given().for_each(visit),
        }
    }

    /// Whether the test holds for this expression or any within it.
    pub fn any<'a>(&'a self, mut test: impl FnMut(&'a Expr) -> bool) -> bool {
        let mut pending: smallvec::SmallVec<[&Expr; 16]> = smallvec::smallvec![self];
        while let Some(expr) = pending.pop() {
            if test(expr) {
                return true;
            }
            expr.children(|child| pending.push(child));
        }
        false
    }

    /// Visits each `Variable` or `Local` that an assignment to this target writes.
    pub fn roots<'a>(&'a self, visit: &mut impl FnMut(&'a Expr)) {
        match &*self.kind {
            ExprKind::Index(base, _) | ExprKind::Field(base, _) => base.roots(visit),
            ExprKind::Record(_, parts) | ExprKind::Array(parts) => parts.iter().for_each(|part| part.roots(visit)),
            _ => visit(self),
        }
    }
}

impl Call {
    /// The arguments that are not left to their defaults.
    pub fn given(&self) -> impl Iterator<Item = &Expr> {
        self.arguments.iter().flatten()
    }
}

impl Statement {
    /// Visits this statement and all within it.
    pub fn walk<'a>(&'a self, visit: &mut impl FnMut(&'a Statement)) {
        visit(self);
        let mut block = |body: &'a [Statement]| body.iter().for_each(|statement| statement.walk(visit));
        match &self.kind {
            StatementKind::If { branches, otherwise } => {
                branches.iter().for_each(|(_, body)| block(body));
                block(otherwise);
            }
            StatementKind::When(branches) => branches.iter().for_each(|(_, body)| block(body)),
            StatementKind::For(_, body) | StatementKind::While { body, .. } => block(body),
            _ => {}
        }
    }

    /// Visits the expressions of this statement, but not those of the statements within it.
    pub fn expressions<'a>(&'a self, mut visit: impl FnMut(&'a Expr)) {
        match &self.kind {
            StatementKind::Assign { target, value } | StatementKind::Reinit { state: target, value } => {
                [target, value].into_iter().for_each(visit);
            }
            StatementKind::Call { targets, call } => targets.iter().flatten().chain(call.given()).for_each(visit),
            StatementKind::If { branches, .. } | StatementKind::When(branches) => {
                branches.iter().for_each(|(condition, _)| visit(condition));
            }
            StatementKind::For(iteration, _) => visit(&iteration.range),
            StatementKind::While { condition: expr, .. } | StatementKind::Terminate(expr) => visit(expr),
            StatementKind::Assert { condition, message, level } => {
                [condition, message].into_iter().chain(level).for_each(visit);
            }
            StatementKind::Break | StatementKind::Return => {}
        }
    }

    /// Visits the targets of this statement and of all within it.
    pub fn targets<'a>(&'a self, visit: &mut impl FnMut(&'a Expr)) {
        self.walk(&mut |statement| match &statement.kind {
            StatementKind::Assign { target, .. } => visit(target),
            StatementKind::Call { targets, .. } => targets.iter().flatten().for_each(&mut *visit),
            _ => {}
        });
    }
}
