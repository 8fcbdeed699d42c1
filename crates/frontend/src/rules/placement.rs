//! Where `when`, `reinit`, `break`, `return` and connections may stand (specification, sections 8.3 and 11.2).

use flowjump_model::execute::with_stack;
use flowjump_syntax::ast::{Body, Call, Equation, EquationKind, Statement, StatementKind};
use flowjump_syntax::{Result, Span};

use crate::flat::graph_operator;
use crate::instance::error;

#[derive(Clone, Copy, Default)]
struct Place {
    /// What forbids a `when` here.
    bars_when: Option<&'static str>,
    in_when: bool,
    in_loop: bool,
    in_function: bool,
}

pub(super) fn check(body: &Body, in_function: bool) -> Result<()> {
    let place = |initial: bool| {
        let bars_when = if in_function { Some("a function") } else { initial.then_some("an initial section") };
        Place { bars_when, in_function, ..Place::default() }
    };
    body.equations.iter().try_for_each(|section| place(section.initial).equations(&section.items))?;
    body.algorithms.iter().try_for_each(|section| place(section.initial).statements(&section.items))
}

fn is_reinit(call: &Call) -> bool {
    call.function.identifier().is_some_and(|name| *name == *"reinit")
}

fn stray_reinit(span: Span) -> Result<()> {
    Err(error("`reinit` can stand only in a `when` equation", span, "used here"))
}

impl Place {
    fn within(self, construct: &'static str) -> Self {
        Self { bars_when: self.bars_when.or(Some(construct)), ..self }
    }

    fn enter_when(self, span: Span) -> Result<Self> {
        match self.bars_when {
            Some(construct) => Err(error(format!("a `when` cannot stand in {construct}"), span, "this one does")),
            None => Ok(Self { in_when: true, ..self.within("another `when`") }),
        }
    }

    fn equations(self, equations: &[Equation]) -> Result<()> {
        equations.iter().try_for_each(|equation| with_stack(|| self.equation(equation)))
    }

    fn equation(self, equation: &Equation) -> Result<()> {
        match &equation.kind {
            EquationKind::Call(call) if is_reinit(call) && !self.in_when => stray_reinit(equation.span),
            EquationKind::Equal(..) | EquationKind::Connect(..) | EquationKind::Call(_) => Ok(()),
            EquationKind::If { branches, otherwise } => {
                branches.iter().map(|(_, body)| body).chain([otherwise]).try_for_each(|body| self.equations(body))
            }
            EquationKind::When(branches) => {
                let inside = self.enter_when(equation.span)?;
                branches.iter().try_for_each(|(_, body)| inside.equations(body))
            }
            EquationKind::For(_, body) => self.equations(body),
        }
    }

    fn statements(self, statements: &[Statement]) -> Result<()> {
        statements.iter().try_for_each(|statement| with_stack(|| self.statement(statement)))
    }

    fn statement(self, statement: &Statement) -> Result<()> {
        let refuse = |message: &str| Err(error(message, statement.span, "used here"));
        match &statement.kind {
            StatementKind::Break if !self.in_loop => refuse("`break` can stand only in a loop"),
            StatementKind::Return if !self.in_function => refuse("`return` can stand only in a function"),
            StatementKind::Call(call) if is_reinit(call) => stray_reinit(statement.span),
            StatementKind::Call(call) if graph_operator(call).is_some() => {
                refuse(&format!("`{}` cannot stand in an algorithm", call.function))
            }
            StatementKind::Assign(..) | StatementKind::Call(_) | StatementKind::Break | StatementKind::Return => Ok(()),
            StatementKind::If { branches, otherwise } => {
                let inside = self.within("an `if` statement");
                branches.iter().map(|(_, body)| body).chain([otherwise]).try_for_each(|body| inside.statements(body))
            }
            StatementKind::When(branches) => {
                let inside = self.enter_when(statement.span)?;
                branches.iter().try_for_each(|(_, body)| inside.statements(body))
            }
            StatementKind::For(_, body) | StatementKind::While(_, body) => {
                Self { in_loop: true, ..self.within("a loop of an algorithm") }.statements(body)
            }
        }
    }
}
