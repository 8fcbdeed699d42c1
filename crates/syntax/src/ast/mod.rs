//! The syntax tree (specification, appendix A). Class bodies and annotations may be parsed only when asked for.

mod equation;
mod expression;

use std::sync::{Arc, OnceLock};

use rustc_hash::FxHashMap;

pub use equation::{Equation, EquationKind, Section, Statement, StatementKind};
pub use expression::{Call, Expr, ExprKind, ForIndex, Operator, Part, Reference, Subscript};

use crate::parser::{self, Text};
use crate::{Name, Result, Span};

#[derive(Debug)]
pub struct File {
    /// `None` without a `within` clause, and with an empty one.
    pub within: Option<Path>,
    pub classes: Vec<Class>,
}

/// A dotted name. It is `global` if it starts with a dot.
#[derive(Clone, Debug)]
pub struct Path {
    pub global: bool,
    pub names: Vec<Name>,
    pub span: Span,
}

impl std::fmt::Display for Path {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let names: Vec<_> = self.names.iter().map(|name| name.as_str()).collect();
        write!(out, "{}{}", if self.global { "." } else { "" }, names.join("."))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Restriction {
    Class,
    Model,
    Record,
    OperatorRecord,
    Block,
    Connector,
    ExpandableConnector,
    Type,
    Package,
    Function,
    OperatorFunction,
    Operator,
}

impl Restriction {
    pub fn is_connector(self) -> bool {
        matches!(self, Self::Connector | Self::ExpandableConnector)
    }

    pub fn is_function(self) -> bool {
        matches!(self, Self::Function | Self::OperatorFunction)
    }

    pub fn is_record(self) -> bool {
        matches!(self, Self::Record | Self::OperatorRecord)
    }

    pub fn keyword(self) -> &'static str {
        match self {
            Self::Class => "class",
            Self::Model => "model",
            Self::Record => "record",
            Self::OperatorRecord => "operator record",
            Self::Block => "block",
            Self::Connector => "connector",
            Self::ExpandableConnector => "expandable connector",
            Self::Type => "type",
            Self::Package => "package",
            Self::Function => "function",
            Self::OperatorFunction => "operator function",
            Self::Operator => "operator",
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purity {
    Pure,
    Impure,
}

#[derive(Debug)]
pub struct Class {
    pub name: Name,
    /// Of the name.
    pub span: Span,
    /// Of the whole definition.
    pub extent: Span,
    pub restriction: Restriction,
    pub partial: bool,
    pub encapsulated: bool,
    pub purity: Option<Purity>,
    pub description: Option<Arc<str>>,
    pub kind: ClassKind,
}

#[derive(Debug)]
pub enum ClassKind {
    /// With `extends`, this is `class extends Name(arguments) … end Name`.
    Long {
        extends: Option<Vec<Argument>>,
        body: Box<LazyBody>,
    },
    Short(Box<Short>),
    /// `None` is `enumeration(:)`.
    Enumeration(Option<Vec<(Name, Span)>>),
    /// `function g = der(f, x, y)`
    Derivative {
        function: Path,
        inputs: Vec<(Name, Span)>,
    },
}

#[derive(Debug)]
pub struct Short {
    pub causality: Option<Causality>,
    pub base: Path,
    pub dimensions: Vec<Subscript>,
    pub arguments: Vec<Argument>,
    pub annotation: Option<Annotation>,
}

#[derive(Debug)]
pub struct LazyBody {
    pub(crate) text: Text,
    pub(crate) start: u32,
    pub(crate) depth: usize,
    pub(crate) name: Name,
    pub(crate) parsed: OnceLock<Result<Box<Body>>>,
}

impl LazyBody {
    pub fn get(&self) -> Result<&Body> {
        self.parsed.get_or_init(|| parser::deferred_body(self)).as_deref().map_err(Clone::clone)
    }
}

#[derive(Debug, Default)]
pub struct Body {
    pub imports: Vec<Import>,
    pub extends: Vec<Extends>,
    pub elements: Vec<Element>,
    /// The position of each element.
    pub index: FxHashMap<Name, u32>,
    pub equations: Vec<Section<Equation>>,
    pub algorithms: Vec<Section<Statement>>,
    pub external: Option<External>,
    pub annotations: Vec<Annotation>,
}

impl Body {
    pub fn element(&self, name: Name) -> Option<&Element> {
        self.index.get(&name).map(|&position| &self.elements[position as usize])
    }
}

#[derive(Debug)]
pub struct Import {
    pub path: Path,
    /// The name that the import declares; `None` for `.*`.
    pub name: Option<Name>,
}

#[derive(Debug)]
pub struct Extends {
    pub base: Path,
    pub arguments: Vec<Argument>,
    pub breaks: Vec<Break>,
    pub protected: bool,
    /// How many elements come before this clause.
    pub position: usize,
}

/// What an `extends` clause leaves out.
#[derive(Debug)]
pub enum Break {
    Element(Name, Span),
    Connect(Reference, Reference),
}

#[derive(Debug)]
pub struct Element {
    pub redeclare: bool,
    pub is_final: bool,
    pub inner: bool,
    pub outer: bool,
    pub replaceable: bool,
    pub protected: bool,
    pub constraint: Option<Arc<Constraint>>,
    pub kind: ElementKind,
}

#[derive(Debug)]
pub enum ElementKind {
    Class(Class),
    Component(Component),
}

impl Element {
    pub fn name(&self) -> Name {
        match &self.kind {
            ElementKind::Class(class) => class.name,
            ElementKind::Component(component) => component.name,
        }
    }

    pub fn span(&self) -> Span {
        match &self.kind {
            ElementKind::Class(class) => class.span,
            ElementKind::Component(component) => component.span,
        }
    }
}

/// A `constrainedby` clause.
#[derive(Debug)]
pub struct Constraint {
    pub base: Path,
    pub arguments: Vec<Argument>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Causality {
    Input,
    Output,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Connection {
    Flow,
    Stream,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Variability {
    Constant,
    Parameter,
    Discrete,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Prefixes {
    pub connection: Option<Connection>,
    pub variability: Option<Variability>,
    pub causality: Option<Causality>,
}

/// What the components of one declaration share.
#[derive(Debug)]
pub struct Clause {
    pub prefixes: Prefixes,
    pub class: Path,
    pub dimensions: Vec<Subscript>,
}

#[derive(Debug)]
pub struct Component {
    pub name: Name,
    /// Of the name.
    pub span: Span,
    /// From the name to the end of the modification and condition.
    pub extent: Span,
    pub clause: Arc<Clause>,
    pub dimensions: Vec<Subscript>,
    pub modification: Modification,
    pub condition: Option<Box<Expr>>,
    /// The annotation, if it restricts how the component is connected.
    pub connection_annotation: Option<Box<Annotation>>,
    pub description: Option<Arc<str>>,
}

#[derive(Debug, Default)]
pub struct Modification {
    pub arguments: Vec<Argument>,
    /// May be [`ExprKind::Break`].
    pub value: Option<Box<Expr>>,
}

/// One modifier. `a.b = 1` is stored as `a(b = 1)`, with `each` on the first name and `final` on the last.
#[derive(Debug)]
pub struct Argument {
    pub name: Name,
    pub span: Span,
    pub each: bool,
    pub is_final: bool,
    pub kind: ArgumentKind,
}

#[derive(Debug)]
pub enum ArgumentKind {
    Modify(Modification, Option<Arc<str>>),
    Redeclare(Box<Element>),
}

#[derive(Debug)]
pub struct External {
    pub language: Option<Arc<str>>,
    pub call: Option<ExternalCall>,
    pub span: Span,
}

#[derive(Debug)]
pub struct ExternalCall {
    pub result: Option<Reference>,
    pub symbol: Name,
    pub arguments: Vec<Expr>,
}

/// An annotation of a class or a connector. Those of other things are passed over.
#[derive(Debug)]
pub struct Annotation {
    pub(crate) text: Text,
    pub(crate) start: u32,
    pub(crate) parsed: OnceLock<Result<Vec<Argument>>>,
}

impl Annotation {
    /// The entries, less documentation, graphics and those of other tools.
    pub fn arguments(&self) -> Result<&[Argument]> {
        self.parsed.get_or_init(|| parser::annotation(self)).as_deref().map_err(Clone::clone)
    }
}

impl Class {
    /// The entries of this class's own annotation.
    pub fn annotation(&self) -> Result<Vec<&Argument>> {
        let annotations = match &self.kind {
            ClassKind::Long { body, .. } => body.get()?.annotations.as_slice(),
            ClassKind::Short(short) => short.annotation.as_slice(),
            _ => &[],
        };
        let mut entries = Vec::new();
        for annotation in annotations {
            entries.extend(annotation.arguments()?);
        }
        Ok(entries)
    }
}

impl Argument {
    pub fn value(&self) -> Option<&Expr> {
        match &self.kind {
            ArgumentKind::Modify(modification, _) => modification.value.as_deref(),
            ArgumentKind::Redeclare(_) => None,
        }
    }

    pub fn arguments(&self) -> &[Argument] {
        match &self.kind {
            ArgumentKind::Modify(modification, _) => &modification.arguments,
            ArgumentKind::Redeclare(_) => &[],
        }
    }
}
