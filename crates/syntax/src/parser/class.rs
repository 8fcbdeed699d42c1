//! Files, classes and their elements.

use std::sync::{Arc, OnceLock};

use super::{Bodies, Parser};
use crate::ast::{
    Annotation, Body, Causality, Class, ClassKind, Clause, Component, Connection, Constraint, Element, ElementKind,
    Extends, External, ExternalCall, File, Import, LazyBody, Operator, Path, Prefixes, Purity, Restriction, Short,
    Variability,
};
use crate::lexer::Token;
use crate::{Diagnostic, Name, Result, Span, skip};

/// The prefixes of an element, which the components of one declaration share.
#[derive(Clone, Copy, Default)]
pub(super) struct Marks {
    pub redeclare: bool,
    pub is_final: bool,
    pub inner: bool,
    pub outer: bool,
    pub replaceable: bool,
    pub protected: bool,
}

impl Marks {
    pub fn element(self, kind: ElementKind, constraint: Option<Arc<Constraint>>) -> Element {
        let Self { redeclare, is_final, inner, outer, replaceable, protected } = self;
        Element { redeclare, is_final, inner, outer, replaceable, protected, constraint, kind }
    }
}

impl Parser<'_> {
    pub(super) fn file(&mut self) -> Result<File> {
        let mut file = File { within: None, classes: Vec::new() };
        if self.eat(Token::Within) {
            file.within = (self.token != Token::Semicolon).then(|| self.path()).transpose()?;
            self.expect(Token::Semicolon)?;
        }
        while self.token != Token::EndOfFile {
            self.eat(Token::Final);
            file.classes.push(self.class()?);
            self.expect(Token::Semicolon)?;
        }
        Ok(file)
    }

    pub(super) fn is_at_class(&self) -> bool {
        use Token::*;
        matches!(self.token, Encapsulated | Partial | Class | Model | Record | Block | Expandable | Connector)
            || matches!(self.token, Type | Package | Pure | Impure | Function | OperatorKeyword)
    }

    fn restriction(&mut self) -> Result<(Restriction, Option<Purity>)> {
        let purity =
            if self.eat(Token::Pure) { Some(Purity::Pure) } else { self.eat(Token::Impure).then_some(Purity::Impure) };
        let is_operator = self.eat(Token::OperatorKeyword);
        let restriction = match (self.token, is_operator) {
            (Token::Function, true) => Restriction::OperatorFunction,
            (Token::Function, false) => Restriction::Function,
            _ if purity.is_some() => return Err(self.unexpected("`function`")),
            (Token::Record, true) => Restriction::OperatorRecord,
            (_, true) => return Ok((Restriction::Operator, None)),
            (Token::Class, _) => Restriction::Class,
            (Token::Model, _) => Restriction::Model,
            (Token::Record, _) => Restriction::Record,
            (Token::Block, _) => Restriction::Block,
            (Token::Connector, _) => Restriction::Connector,
            (Token::Type, _) => Restriction::Type,
            (Token::Package, _) => Restriction::Package,
            (Token::Expandable, _) if self.peek() == Token::Connector => {
                self.advance();
                Restriction::ExpandableConnector
            }
            _ => return Err(self.unexpected("a class, such as `model` or `package`")),
        };
        self.advance();
        Ok((restriction, purity))
    }

    pub(super) fn class(&mut self) -> Result<Class> {
        let start = self.start;
        let encapsulated = self.eat(Token::Encapsulated);
        let partial = self.eat(Token::Partial);
        let (restriction, purity) = self.restriction()?;
        let is_extension = self.eat(Token::Extends);
        let (name, span) = self.declared_name()?;
        let (kind, description) = if !is_extension && self.eat(Token::Equals) {
            let mut kind = self.short_class()?;
            let (description, annotation) = (self.description()?, self.annotation()?);
            if let ClassKind::Short(short) = &mut kind {
                short.annotation = annotation;
            }
            (kind, description)
        } else {
            let extends = is_extension.then(|| self.optional_arguments()).transpose()?;
            let description = self.description()?;
            (ClassKind::Long { extends, body: self.lazy_body(name)? }, description)
        };
        let extent = self.since(start);
        Ok(Class { name, span, extent, restriction, partial, encapsulated, purity, description, kind })
    }

    /// The names of the predefined types are reserved like keywords.
    fn declared_name(&mut self) -> Result<(Name, Span)> {
        let (name, span) = self.identifier()?;
        if matches!(&*name, "Real" | "Integer" | "Boolean" | "String") {
            return Err(Diagnostic::error(format!("the name `{name}` is reserved for a predefined type"))
                .at(span, "declared here"));
        }
        Ok((name, span))
    }

    fn lazy_body(&mut self, name: Name) -> Result<Box<LazyBody>> {
        let (start, depth) = (self.start, self.depth);
        let defers = self.bodies == Bodies::OnDemand && depth > 0;
        let parsed = match defers.then(|| skip::class_end(self.text, start, &name)).flatten() {
            Some(end) => {
                self.resume_at(end);
                OnceLock::new()
            }
            None => OnceLock::from(Ok(self.body(name)?)),
        };
        Ok(Box::new(LazyBody { text: self.source.clone(), start: start as u32, depth, name, parsed }))
    }

    fn short_class(&mut self) -> Result<ClassKind> {
        if self.eat(Token::Enumeration) {
            self.expect(Token::Open)?;
            let literals = match self.token {
                Token::Colon => {
                    self.advance();
                    None
                }
                Token::Close => Some(Vec::new()),
                _ => Some(self.separated(|parser| {
                    let literal = parser.declared_name()?;
                    parser.comment()?;
                    Ok(literal)
                })?),
            };
            self.expect(Token::Close)?;
            return Ok(ClassKind::Enumeration(literals));
        }
        if self.eat(Token::Der) {
            self.expect(Token::Open)?;
            let function = self.path()?;
            self.expect(Token::Comma)?;
            let inputs = self.separated(Self::identifier)?;
            self.expect(Token::Close)?;
            return Ok(ClassKind::Derivative { function, inputs });
        }
        let (causality, base, dimensions) = (self.causality(), self.path()?, self.subscripts()?);
        let arguments = self.optional_arguments()?;
        Ok(ClassKind::Short(Box::new(Short { causality, base, dimensions, arguments, annotation: None })))
    }

    /// A composition with its `end name`.
    pub(super) fn body(&mut self, name: Name) -> Result<Box<Body>> {
        let mut body = Box::<Body>::default();
        self.nested(|parser| parser.composition(&mut body))?;
        self.expect(Token::End)?;
        if self.token != Token::Identifier {
            return Err(self.unexpected(&format!("`{name}` after `end`")));
        }
        let (closed, span) = self.identifier()?;
        if closed != name {
            let message = format!("the class `{name}` ends with `end {closed}`");
            return Err(Diagnostic::error(message).at(span, format!("expected `{name}`")));
        }
        body.index.reserve(body.elements.len());
        for (position, element) in body.elements.iter().enumerate() {
            if let Some(first) = body.index.insert(element.name(), position as u32) {
                return Err(Diagnostic::error(format!("`{}` is declared twice in `{name}`", element.name()))
                    .at(element.span(), "declared again here")
                    .at(body.elements[first as usize].span(), "first declared here"));
            }
        }
        Ok(body)
    }

    fn composition(&mut self, body: &mut Body) -> Result<()> {
        let mut protected = false;
        loop {
            let initial = self.is_at_initial_section() && self.eat(Token::Initial);
            match self.token {
                Token::End | Token::EndOfFile => return Ok(()),
                Token::Public | Token::Protected => {
                    protected = self.token == Token::Protected;
                    self.advance();
                    continue;
                }
                Token::Equation => {
                    body.equations.push(self.section(initial, Self::equation)?);
                    continue;
                }
                Token::Algorithm => {
                    body.algorithms.push(self.section(initial, Self::statement)?);
                    continue;
                }
                Token::Annotation => body.annotations.extend(self.annotation()?),
                Token::External if body.external.is_none() => body.external = Some(self.external()?),
                Token::Import => self.import(&mut body.imports)?,
                Token::Extends => {
                    self.advance();
                    let (base, mut breaks) = (self.path()?, Vec::new());
                    let arguments =
                        if self.token == Token::Open { self.arguments(Some(&mut breaks))? } else { Vec::new() };
                    self.skip_annotation()?;
                    body.extends.push(Extends { base, arguments, breaks, protected, position: body.elements.len() });
                }
                _ => self.element(protected, &mut body.elements)?,
            }
            self.expect(Token::Semicolon)?;
        }
    }

    pub(super) fn is_at_initial_section(&self) -> bool {
        self.token == Token::Initial && matches!(self.peek(), Token::Equation | Token::Algorithm)
    }

    fn external(&mut self) -> Result<External> {
        let start = self.start;
        self.advance();
        let language = (self.token == Token::String).then(|| self.string()).transpose()?;
        let mut call = None;
        if matches!(self.token, Token::Identifier | Token::Dot) {
            let result = (self.peek() != Token::Open).then(|| self.reference()).transpose()?;
            if result.is_some() {
                self.expect(Token::Equals)?;
            }
            let symbol = self.identifier()?.0;
            self.expect(Token::Open)?;
            let arguments = if self.token == Token::Close { Vec::new() } else { self.separated(Self::expression)? };
            self.expect(Token::Close)?;
            call = Some(ExternalCall { result, symbol, arguments });
        }
        let span = self.since(start);
        self.skip_annotation()?;
        Ok(External { language, call, span })
    }

    fn import(&mut self, imports: &mut Vec<Import>) -> Result<()> {
        self.advance();
        let alias = (self.peek() == Token::Equals).then(|| self.identifier()).transpose()?;
        if alias.is_some() {
            self.advance();
        }
        let path = self.path()?;
        if let Some((name, _)) = alias {
            imports.push(Import { path, name: Some(name) });
        } else if self.eat(Token::Operator(Operator::MultiplyEach)) {
            imports.push(Import { path, name: None });
        } else if !self.eat(Token::Dot) {
            imports.push(Import { name: path.names.last().copied(), path });
        } else if self.eat(Token::Operator(Operator::Multiply)) {
            imports.push(Import { path, name: None });
        } else {
            self.expect(Token::OpenBrace)?;
            for (name, span) in self.separated(Self::identifier)? {
                let names = path.names.iter().copied().chain([name]).collect();
                imports.push(Import { path: Path { global: path.global, names, span }, name: Some(name) });
            }
            self.expect(Token::CloseBrace)?;
        }
        self.comment().map(drop)
    }

    fn element(&mut self, protected: bool, elements: &mut Vec<Element>) -> Result<()> {
        let marks = Marks {
            redeclare: self.eat(Token::Redeclare),
            is_final: self.eat(Token::Final),
            inner: self.eat(Token::Inner),
            outer: self.eat(Token::Outer),
            replaceable: self.eat(Token::Replaceable),
            protected,
        };
        let first = elements.len();
        if self.is_at_class() {
            elements.push(marks.element(ElementKind::Class(self.class()?), None));
        } else {
            let clause = self.clause()?;
            if matches!(self.token, Token::Equals | Token::Open) {
                return Err(self.unexpected("a name").hint("equations come after the keyword `equation`"));
            }
            loop {
                elements.push(marks.element(ElementKind::Component(self.component(&clause, true)?), None));
                if !self.eat(Token::Comma) {
                    break;
                }
            }
        }
        if let Some(constraint) = self.constraint(marks)? {
            self.comment()?;
            elements[first..].iter_mut().for_each(|element| element.constraint = Some(constraint.clone()));
        }
        Ok(())
    }

    pub(super) fn constraint(&mut self, marks: Marks) -> Result<Option<Arc<Constraint>>> {
        if !marks.replaceable || !self.eat(Token::Constrainedby) {
            return Ok(None);
        }
        Ok(Some(Arc::new(Constraint { base: self.path()?, arguments: self.optional_arguments()? })))
    }

    /// Takes the token that is one of `choices`.
    fn choose<T: Copy>(&mut self, choices: &[(Token, T)]) -> Option<T> {
        let chosen = choices.iter().find(|(token, _)| *token == self.token)?;
        self.advance();
        Some(chosen.1)
    }

    fn causality(&mut self) -> Option<Causality> {
        self.choose(&[(Token::Input, Causality::Input), (Token::Output, Causality::Output)])
    }

    pub(super) fn clause(&mut self) -> Result<Arc<Clause>> {
        let prefixes = Prefixes {
            connection: self.choose(&[(Token::Flow, Connection::Flow), (Token::Stream, Connection::Stream)]),
            variability: self.choose(&[
                (Token::Discrete, Variability::Discrete),
                (Token::Parameter, Variability::Parameter),
                (Token::Constant, Variability::Constant),
            ]),
            causality: self.causality(),
        };
        if !matches!(self.token, Token::Identifier | Token::Dot) {
            return Err(self.unexpected("the name of a type"));
        }
        Ok(Arc::new(Clause { prefixes, class: self.path()?, dimensions: self.subscripts()? }))
    }

    pub(super) fn component(&mut self, clause: &Arc<Clause>, may_be_conditional: bool) -> Result<Component> {
        let (name, span) = self.declared_name()?;
        let (dimensions, modification) = (self.subscripts()?, self.modification()?);
        let is_conditional = may_be_conditional && self.eat(Token::If);
        let condition = is_conditional.then(|| self.expression().map(Box::new)).transpose()?;
        let extent = self.since(span.start as usize);
        let description = self.description()?;
        let connection_annotation = self.skip_annotation()?.and_then(|start| {
            let text = &self.text[start as usize..self.previous_end];
            let is_needed =
                text.contains("Connect") && (text.contains("mustBeConnected") || text.contains("mayOnlyConnectOnce"));
            is_needed.then(|| Box::new(Annotation { text: self.source.clone(), start, parsed: Default::default() }))
        });
        let clause = clause.clone();
        Ok(Component {
            name,
            span,
            extent,
            clause,
            dimensions,
            modification,
            condition,
            description,
            connection_annotation,
        })
    }
}
