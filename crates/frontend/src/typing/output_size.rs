//! The sizes of a call's outputs, from the declarations of the function and the arguments.

use flowjump_model::{Builtin, Call, Callee, Expr, ExprKind, Subscript, Type};
use flowjump_syntax::{Name, Result, Span};

use super::Typed;
use super::call::{Given, flat_call};
use super::function::Signature;
use crate::instance::Flattener;

impl Flattener<'_> {
    pub(super) fn output(
        &mut self,
        callee: Callee,
        signature: &Signature,
        given: &Given,
        position: usize,
        span: Span,
    ) -> Result<Typed> {
        let output = &signature.outputs[position];
        let mut dims = output.dims.clone();
        if dims.iter().any(|dimension| dimension.size.is_none()) {
            for (dimension, size) in dims.iter_mut().zip(self.local_sizes(output.component)?) {
                if dimension.size.is_none()
                    && let Some(size) = size.and_then(|size| self.in_caller(&size, signature, given))
                {
                    *dimension = self.size_given_by(&size)?;
                }
            }
        }
        Ok(Typed::new(ExprKind::Call(flat_call(callee, given), position as u32), output.ty, dims, span))
    }

    /// A variable of a function, or a field of one, as it is when the call begins.
    fn given_value(&mut self, expr: &Expr, signature: &Signature, given: &Given) -> Option<Typed> {
        match &*expr.kind {
            ExprKind::Local(local) => {
                let position = signature.inputs.iter().position(|input| input.local == *local);
                position.and_then(|position| given[position].clone()).or_else(|| {
                    let default = self.binding(*self.functions.frames[&signature.node].get(local.index())?).ok()??;
                    let is_earlier =
                        !default.expr.any(|part| matches!(*part.kind, ExprKind::Local(other) if other >= *local));
                    let expr = is_earlier.then(|| self.in_caller(&default.expr, signature, given))??;
                    Some(Typed::of(expr, default.ty, default.dims))
                })
            }
            ExprKind::Field(record, position) => {
                let record = self.given_value(record, signature, given)?;
                let Type::Record(id) = record.ty else { return None };
                let name = Name::new(&self.model.records[id.index()].fields[*position as usize].0);
                self.field(record, name, expr.span).ok()
            }
            _ => None,
        }
    }

    /// A size from a function's frame in terms of the arguments, if it is of a common form.
    fn in_caller(&mut self, expr: &Expr, signature: &Signature, given: &Given) -> Option<Expr> {
        let mut map = |expr: &Expr| self.in_caller(expr, signature, given);
        let kind = match &*expr.kind {
            ExprKind::Local(_) | ExprKind::Field(..) => return Some(self.given_value(expr, signature, given)?.expr),
            ExprKind::Builtin(Builtin::Size, arguments) => {
                let array = self.given_value(&arguments[0], signature, given)?;
                let &ExprKind::Integer(position) = &*arguments.get(1)?.kind else { return None };
                return Some(array.size(position as usize - 1, expr.span).expr);
            }
            ExprKind::Unary(operator, a) => ExprKind::Unary(*operator, map(a)?),
            ExprKind::Binary(operator, a, b) => ExprKind::Binary(*operator, map(a)?, map(b)?),
            ExprKind::Builtin(operator, all) => {
                ExprKind::Builtin(*operator, all.iter().map(map).collect::<Option<_>>()?)
            }
            ExprKind::Array(all) => ExprKind::Array(all.iter().map(map).collect::<Option<_>>()?),
            ExprKind::If { branches, otherwise } => ExprKind::If {
                branches: branches.iter().map(|(test, value)| map(test).zip(map(value))).collect::<Option<_>>()?,
                otherwise: map(otherwise)?,
            },
            ExprKind::Index(array, subscripts) => match &subscripts[..] {
                [Subscript::Index(index)] => ExprKind::Index(map(array)?, vec![Subscript::Index(map(index)?)]),
                _ => return None,
            },
            ExprKind::Call(Call { callee: callee @ Callee::Function(_), arguments }, output) => {
                let arguments =
                    arguments.iter().map(|value| value.as_ref().map_or(Some(None), |value| map(value).map(Some)));
                ExprKind::Call(Call { callee: *callee, arguments: arguments.collect::<Option<_>>()? }, *output)
            }
            _ => return (!expr.any(|part| matches!(*part.kind, ExprKind::Local(_)))).then(|| expr.clone()),
        };
        Some(Expr::new(kind, expr.span))
    }
}
