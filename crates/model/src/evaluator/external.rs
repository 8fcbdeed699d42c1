//! Calls external functions.

use flowjump_externals::{Argument, ExternalFunction};
use flowjump_syntax::{Diagnostic, Result, Span};

use super::Evaluator;
use crate::execute::{self, Domain};
use crate::{Binary, Expr, ExprKind, External, Function, Type, Unary, Value};

/// What an `external` clause names.
#[derive(Clone, Copy, Debug)]
pub enum ExternalKind {
    Unary(Unary),
    Binary(Binary),
    Provided(ExternalFunction),
}

/// The mathematical functions are operators, whether they are named as `"builtin"` or as C's.
pub fn resolve_external(external: &External) -> Result<ExternalKind> {
    use Unary::*;
    let unary = match &*external.symbol {
        "atan2" => return Ok(ExternalKind::Binary(Binary::Atan2)),
        "pow" => return Ok(ExternalKind::Binary(Binary::Power)),
        "abs" | "fabs" => Abs,
        "sqrt" => Sqrt,
        "floor" => Floor,
        "ceil" => Ceil,
        "sin" => Sin,
        "cos" => Cos,
        "tan" => Tan,
        "asin" => Asin,
        "acos" => Acos,
        "atan" => Atan,
        "sinh" => Sinh,
        "cosh" => Cosh,
        "tanh" => Tanh,
        "exp" => Exp,
        "log" => Log,
        "log10" => Log10,
        symbol => {
            return flowjump_externals::lookup(symbol).map(ExternalKind::Provided).ok_or_else(|| {
                Diagnostic::unsupported(format!("the external function `{symbol}` is not available"))
                    .at(external.span, "declared here")
                    .note("flowjump has the external functions of the standard library, and does not compile C")
                    .hint("write the function in Modelica")
            });
        }
    };
    Ok(ExternalKind::Unary(unary))
}

/// What the user is told when an external function fails.
pub fn external_failure(message: String, span: Span) -> Box<Diagnostic> {
    Diagnostic::error(message).at(span, "in this external function")
}

impl Evaluator<'_> {
    pub(super) fn call_external(&mut self, function: &Function, external: &External) -> Result<()> {
        let span = external.span;
        let values = external.arguments.iter().map(|argument| self.evaluate(argument)).collect::<Result<Vec<_>>>()?;
        let result = match (resolve_external(external)?, values.as_slice()) {
            (ExternalKind::Unary(operator), [Value::Number(x)]) => Some(Value::Number(self.unary(operator, *x, span)?)),
            (ExternalKind::Binary(operator), [Value::Number(a), Value::Number(b)]) => {
                Some(Value::Number(self.binary(operator, *a, *b, span)?))
            }
            (ExternalKind::Provided(provided), _) => {
                self.spend(values.iter().map(|value| value.elements().len()).sum::<usize>() + 50, span)?;
                let arguments = values.iter().zip(&external.arguments).map(|(value, expr)| pass(function, value, expr));
                let mut arguments = arguments.collect::<Result<Vec<_>>>()?;
                let result = provided.call(self.environment.externals(), &mut arguments);
                let result = result.map_err(|message| external_failure(message, span))?;
                for (argument, expr) in arguments.into_iter().zip(&external.arguments) {
                    if is_written(function, expr) {
                        execute::assign(self, &function.locals, expr, receive(argument))?;
                    }
                }
                result.map(receive)
            }
            _ => return Err(execute::expected("the arguments of the mathematical function", span)),
        };
        match (&external.result, result) {
            (Some(target), Some(value)) => execute::assign(self, &function.locals, target, value),
            (Some(_), None) => Err(external_failure(format!("`{}` has no result", external.symbol), span)),
            (None, _) => Ok(()),
        }
    }
}

fn is_written(function: &Function, argument: &Expr) -> bool {
    match &*argument.kind {
        ExprKind::Local(id) => !function.inputs.contains(id),
        ExprKind::Field(base, _) | ExprKind::Index(base, _) => is_written(function, base),
        _ => false,
    }
}

fn pass(function: &Function, value: &Value, expr: &Expr) -> Result<Argument> {
    let is_text = matches!(*expr.kind, ExprKind::Local(id) if function.locals[id.index()].ty == Type::String);
    let (shape, elements) = (value.shape().to_vec(), value.elements().iter());
    let argument = match value {
        Value::Number(number) => Some(Argument::Number(*number)),
        Value::Text(text) => Some(Argument::Text(text.to_string())),
        _ if is_text || value.elements().first().and_then(Value::text).is_some() => {
            let values = elements.map(|element| element.text().map(|text| text.to_string()));
            values.collect::<Option<_>>().map(|values| Argument::Texts { shape, values })
        }
        _ => elements.map(Value::number).collect::<Option<_>>().map(|values| Argument::Numbers { shape, values }),
    };
    argument.ok_or_else(|| {
        Diagnostic::unsupported("a record cannot be passed to an external function").at(expr.span, "passed here")
    })
}

fn receive(argument: Argument) -> Value {
    match argument {
        Argument::Number(number) => Value::Number(number),
        Argument::Text(text) => Value::Text(text.into()),
        Argument::Numbers { shape, values } => Value::array(shape, values.into_iter().map(Value::Number).collect()),
        Argument::Texts { shape, values } => {
            Value::array(shape, values.into_iter().map(|text| Value::Text(text.into())).collect())
        }
    }
}
