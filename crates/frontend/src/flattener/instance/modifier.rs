//! Modifiers (specification, section 7.2). They are never merged: an element keeps a list of those that reach it,
//! each with the scope where it was written.

use flowjump_syntax::ast::{Argument, ArgumentKind, Element, Expr, Modification};
use flowjump_syntax::{Name, Span};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::flattener::ScopeId;

/// Leads from the value of an array or record to the part that one component gets.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Step {
    /// A position, counted from zero, in a dimension of a size.
    Element {
        position: u32,
        size: u32,
    },
    Field(Name),
}

#[derive(Clone)]
pub(crate) struct Modifier<'a> {
    pub arguments: &'a [Argument],
    pub value: Option<&'a Expr>,
    /// `None` at the top level.
    pub scope: Option<ScopeId>,
    pub span: Span,
    pub steps: SmallVec<[Step; 1]>,
    /// How many of the last steps are those of the nearest enclosing array, which `each` undoes.
    enclosing: usize,
    /// For the modifier of a type, how many dimensions that type has. Others cover all of a component's.
    pub rank: Option<usize>,
    pub is_final: bool,
    /// Whether it stands in a class definition, and so may reach protected elements.
    pub is_inherited: bool,
    /// Tells the parts of one written modification from those of others.
    pub source: Option<Span>,
}

/// What a modifier says of one element.
pub(crate) struct Entry<'a> {
    pub modifier: Modifier<'a>,
    pub redeclaration: Option<&'a Element>,
    pub description: Option<&'a std::sync::Arc<str>>,
}

/// A longer list of arguments is not searched, but indexed.
const LONGEST_SEARCH: usize = 32;

type Arguments<'a> = SmallVec<[&'a Argument; 1]>;

#[derive(Default)]
pub(crate) struct ArgumentIndex<'a>(FxHashMap<*const Argument, FxHashMap<Name, Arguments<'a>>>);

impl<'a> ArgumentIndex<'a> {
    fn named(&mut self, arguments: &'a [Argument], name: Name) -> Arguments<'a> {
        if arguments.len() <= LONGEST_SEARCH {
            return arguments.iter().filter(|argument| argument.name == name).collect();
        }
        let by_name = self.0.entry(arguments.as_ptr()).or_default();
        if by_name.is_empty() {
            for argument in arguments {
                by_name.entry(argument.name).or_default().push(argument);
            }
        }
        by_name.get(&name).cloned().unwrap_or_default()
    }
}

impl<'a> Modifier<'a> {
    pub fn new(arguments: &'a [Argument], scope: Option<ScopeId>, span: Span) -> Self {
        Self {
            arguments,
            value: None,
            scope,
            span,
            steps: SmallVec::new(),
            enclosing: 0,
            rank: None,
            is_final: false,

            is_inherited: false,
            source: arguments.first().map(|argument| argument.span),
        }
    }

    pub fn inherited(arguments: &'a [Argument], scope: Option<ScopeId>, span: Span) -> Self {
        Self { is_inherited: true, ..Self::new(arguments, scope, span) }
    }

    /// The modification of a declaration that stands where this modifier does.
    pub fn with(&self, arguments: &'a [Argument], value: Option<&'a Expr>) -> Self {
        Self {
            arguments,
            value,
            source: arguments.first().map(|argument| argument.span),
            is_final: false,
            ..self.clone()
        }
    }

    pub fn of_type(self, rank: Option<usize>) -> Self {
        Self { rank, ..self }
    }

    /// Whether both are parts of one written modification.
    pub fn repeats(&self, other: &Self) -> bool {
        self.source.is_some() && self.source == other.source && self.scope == other.scope
    }

    pub fn is_empty(&self) -> bool {
        self.arguments.is_empty() && self.value.is_none()
    }

    /// Whether the value is a part of that of an enclosing record.
    pub fn is_projected(&self) -> bool {
        self.steps.iter().any(|step| matches!(step, Step::Field(_)))
    }

    /// For one element of an array of components.
    pub fn for_element(&self, subscripts: &[Step]) -> Self {
        let covered = self.rank.unwrap_or(subscripts.len()).min(subscripts.len());
        let mut modifier = Self {
            enclosing: if subscripts.is_empty() { self.enclosing } else { covered },
            rank: None,
            ..self.clone()
        };
        modifier.steps.extend_from_slice(&subscripts[subscripts.len() - covered..]);
        modifier
    }

    /// For an array that stays whole, to which `each` then refers.
    pub fn for_whole_array(&self) -> Self {
        Self { enclosing: 0, ..self.clone() }
    }

    /// Adds what this says of the element `name`, the strongest first.
    pub(super) fn select(&self, name: Name, index: &mut ArgumentIndex<'a>, entries: &mut Vec<Entry<'a>>) {
        if self.value.is_some() {
            let mut modifier = Self { arguments: &[], enclosing: 0, is_final: false, ..self.clone() };
            modifier.steps.push(Step::Field(name));
            entries.push(Entry { modifier, redeclaration: None, description: None });
        }
        for argument in index.named(self.arguments, name) {
            let mut modifier = self.part(argument);
            let (redeclaration, description) = match &argument.kind {
                ArgumentKind::Modify(_, description) => (None, description.as_ref()),
                ArgumentKind::Redeclare(element) => {
                    modifier.is_final |= element.is_final;
                    (Some(&**element), None)
                }
            };
            entries.push(Entry { modifier, redeclaration, description });
        }
    }

    /// One of the arguments, as a modifier of what it names.
    pub fn part(&self, argument: &'a Argument) -> Self {
        let kept = self.steps.len() - if argument.each { self.enclosing } else { 0 };
        let (arguments, value) = match &argument.kind {
            ArgumentKind::Modify(Modification { arguments, value }, _) => (&arguments[..], value.as_deref()),
            ArgumentKind::Redeclare(_) => (&[][..], None),
        };
        Self {
            arguments,
            value,
            span: argument.span,
            steps: SmallVec::from_slice(&self.steps[..kept]),
            enclosing: if argument.each { 0 } else { self.enclosing },
            is_final: argument.is_final,

            source: self.source,
            ..Self::new(&[], self.scope, argument.span)
        }
    }
}
