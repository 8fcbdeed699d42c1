//! Expressions as they are written.

use std::fmt;
use std::sync::Arc;

use crate::{Name, Span};

#[derive(Debug)]
pub struct Expr {
    pub kind: ExprKind,
    pub span: Span,
}

#[derive(Debug)]
pub enum ExprKind {
    Integer(i64),
    Real(f64),
    Boolean(bool),
    String(Arc<str>),
    Reference(Reference),
    Call(Box<Call>),
    /// `function f(a = 1)`
    Closure(Box<Call>),
    Negate(Box<Expr>),
    Plus(Box<Expr>),
    Not(Box<Expr>),
    /// Operators of one precedence, applied from the left. A long sum is thus no deep tree.
    Chain(Box<Expr>, Vec<(Operator, Expr)>),
    If(Vec<(Expr, Expr)>, Box<Expr>),
    Range {
        start: Box<Expr>,
        step: Option<Box<Expr>>,
        stop: Box<Expr>,
    },
    Array(Vec<Expr>),
    Comprehension(Box<Expr>, Vec<ForIndex>),
    Matrix(Vec<Vec<Expr>>),
    /// `(a, , c)`
    Tuple(Vec<Option<Expr>>),
    /// `(a + b)[1]`
    Index(Box<Expr>, Vec<Subscript>),
    End,
    /// The modifier `x = break`, which removes a value.
    Break,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operator {
    Add,
    Subtract,
    Multiply,
    Divide,
    Power,
    AddEach,
    SubtractEach,
    MultiplyEach,
    DivideEach,
    PowerEach,
    And,
    Or,
    Less,
    LessEqual,
    Greater,
    GreaterEqual,
    Equal,
    NotEqual,
}

impl Operator {
    pub fn symbol(self) -> &'static str {
        match self {
            Self::Add => "+",
            Self::Subtract => "-",
            Self::Multiply => "*",
            Self::Divide => "/",
            Self::Power => "^",
            Self::AddEach => ".+",
            Self::SubtractEach => ".-",
            Self::MultiplyEach => ".*",
            Self::DivideEach => "./",
            Self::PowerEach => ".^",
            Self::And => "and",
            Self::Or => "or",
            Self::Less => "<",
            Self::LessEqual => "<=",
            Self::Greater => ">",
            Self::GreaterEqual => ">=",
            Self::Equal => "==",
            Self::NotEqual => "<>",
        }
    }
}

/// `a[1].b`. It has at least one part, and is `global` if it starts with a dot.
#[derive(Debug)]
pub struct Reference {
    pub global: bool,
    pub parts: Box<[Part]>,
    pub span: Span,
}

#[derive(Debug)]
pub struct Part {
    pub name: Name,
    pub span: Span,
    pub subscripts: Vec<Subscript>,
}

#[derive(Debug)]
pub enum Subscript {
    Colon(Span),
    Expr(Expr),
}

#[derive(Debug)]
pub struct Call {
    /// Also `der`, `initial` and `pure`.
    pub function: Reference,
    pub positional: Vec<Expr>,
    pub named: Vec<(Name, Expr)>,
    /// Not empty in a reduction, which has one positional argument.
    pub indices: Vec<ForIndex>,
}

#[derive(Debug)]
pub struct ForIndex {
    pub name: Name,
    pub span: Span,
    pub range: Option<Expr>,
}

impl Subscript {
    pub fn span(&self) -> Span {
        match self {
            Self::Colon(span) => *span,
            Self::Expr(expr) => expr.span,
        }
    }

    pub fn references<'a>(&'a self, visit: &mut dyn FnMut(&'a Reference)) {
        if let Self::Expr(expr) = self {
            expr.references(visit);
        }
    }
}

impl Reference {
    /// The name, if this is one identifier and no more.
    pub fn identifier(&self) -> Option<Name> {
        match &*self.parts {
            [part] if !self.global && part.subscripts.is_empty() => Some(part.name),
            _ => None,
        }
    }

    pub fn references<'a>(&'a self, visit: &mut dyn FnMut(&'a Reference)) {
        visit(self);
        self.parts.iter().flat_map(|part| &part.subscripts).for_each(|subscript| subscript.references(visit));
    }
}

/// The names, without subscripts.
impl fmt::Display for Reference {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (position, part) in self.parts.iter().enumerate() {
            write!(out, "{}{}", if position > 0 || self.global { "." } else { "" }, part.name)?;
        }
        Ok(())
    }
}

impl Call {
    pub fn references<'a>(&'a self, visit: &mut dyn FnMut(&'a Reference)) {
        let named = self.named.iter().map(|(_, value)| value);
        let ranges = self.indices.iter().flat_map(|index| &index.range);
        self.positional.iter().chain(named).chain(ranges).for_each(|expr| expr.references(visit));
    }
}

impl Expr {
    pub fn identifier(&self) -> Option<Name> {
        if let ExprKind::Reference(reference) = &self.kind { reference.identifier() } else { None }
    }

    /// Visits every reference, also those in subscripts, but not the names of called functions.
    pub fn references<'a>(&'a self, visit: &mut dyn FnMut(&'a Reference)) {
        use ExprKind::*;
        let mut each = |exprs: &mut dyn Iterator<Item = &'a Expr>| exprs.for_each(|expr| expr.references(visit));
        match &self.kind {
            Integer(_) | Real(_) | Boolean(_) | String(_) | End | Break => {}
            Reference(reference) => reference.references(visit),
            Call(call) | Closure(call) => call.references(visit),
            Negate(operand) | Plus(operand) | Not(operand) => operand.references(visit),
            Chain(first, rest) => each(&mut [&**first].into_iter().chain(rest.iter().map(|(_, operand)| operand))),
            If(branches, otherwise) => each(&mut branches.iter().flat_map(|(a, b)| [a, b]).chain([&**otherwise])),
            Range { start, step, stop } => each(&mut [start, stop].into_iter().chain(step).map(|bound| &**bound)),
            Array(elements) => each(&mut elements.iter()),
            Comprehension(body, indices) => each(&mut indices.iter().flat_map(|index| &index.range).chain([&**body])),
            Matrix(rows) => each(&mut rows.iter().flatten()),
            Tuple(parts) => each(&mut parts.iter().flatten()),
            Index(array, subscripts) => {
                array.references(visit);
                subscripts.iter().for_each(|subscript| subscript.references(visit));
            }
        }
    }
}
