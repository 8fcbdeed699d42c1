//! A recursive-descent parser for Modelica 3.6. It stops at the first error.
//!
//! Invariant: no tree is deeper than [`MAX_NESTING`] levels of the grammar, so that walks over it may recurse.

mod class;
mod equation;
mod expression;
mod modification;

use std::sync::Arc;

use crate::ast::{Annotation, Argument, Body, Expr, File, LazyBody, Path};
use crate::lexer::{self, Token};
use crate::{Diagnostic, FileId, Name, Result, SourceFile, Span};

/// How deep parentheses, calls, modifiers, statements and classes may nest, taken together.
pub const MAX_NESTING: usize = 500;

/// A source file with its id.
#[derive(Clone)]
pub struct Text {
    pub id: FileId,
    pub file: Arc<SourceFile>,
}

impl std::fmt::Debug for Text {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.file.path.fmt(out)
    }
}

/// When the bodies of nested classes are parsed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Bodies {
    Now,
    OnDemand,
}

pub fn parse_file(text: &Text, bodies: Bodies) -> Result<File> {
    Parser::new(text, 0, bodies).file()
}

/// Parses a text that is one expression.
pub fn parse_expression(text: &Text) -> Result<Expr> {
    let mut parser = Parser::new(text, 0, Bodies::Now);
    let expr = parser.expression()?;
    if parser.token == Token::EndOfFile { Ok(expr) } else { Err(parser.unexpected("the end of the value")) }
}

pub(crate) fn deferred_body(body: &LazyBody) -> Result<Box<Body>> {
    Parser { depth: body.depth, ..Parser::new(&body.text, body.start, Bodies::OnDemand) }.body(body.name)
}

pub(crate) fn annotation(annotation: &Annotation) -> Result<Vec<Argument>> {
    Parser::new(&annotation.text, annotation.start, Bodies::Now).annotation_entries()
}

struct Parser<'a> {
    source: &'a Text,
    text: &'a str,
    token: Token,
    start: usize,
    end: usize,
    /// Where the token before this one ended.
    previous_end: usize,
    depth: usize,
    bodies: Bodies,
}

impl<'a> Parser<'a> {
    fn new(source: &'a Text, from: u32, bodies: Bodies) -> Self {
        let text = source.file.text.as_str();
        let (token, start, end) = lexer::next(text, from as usize);
        Self { source, text, token, start, end, previous_end: from as usize, depth: 0, bodies }
    }

    fn advance(&mut self) {
        self.resume_at(self.end);
    }

    /// Takes the token, which stands for `meaning`.
    fn take<T>(&mut self, meaning: T) -> T {
        self.advance();
        meaning
    }

    fn resume_at(&mut self, position: usize) {
        self.previous_end = position;
        (self.token, self.start, self.end) = lexer::next(self.text, position);
    }

    fn peek(&self) -> Token {
        lexer::next(self.text, self.end).0
    }

    fn eat(&mut self, token: Token) -> bool {
        let is_there = self.token == token;
        if is_there {
            self.advance();
        }
        is_there
    }

    fn expect(&mut self, token: Token) -> Result<()> {
        if self.eat(token) {
            return Ok(());
        }
        let wanted = format!("`{}`", token.text().unwrap_or_default());
        let is_on_later_line = self.text[self.previous_end..self.start].contains('\n');
        if token == Token::Semicolon && is_on_later_line && !matches!(self.token, Token::Invalid(_)) {
            let last = self.text.floor_char_boundary(self.previous_end.saturating_sub(1));
            return Err(Diagnostic::error("expected `;`").at(self.since(last), "add `;` after this"));
        }
        Err(self.unexpected(&wanted))
    }

    fn span(&self) -> Span {
        Span { file: self.source.id, start: self.start as u32, end: self.end as u32 }
    }

    /// From `start` to the end of the last token that was taken.
    fn since(&self, start: usize) -> Span {
        Span { file: self.source.id, start: start as u32, end: self.previous_end.max(start) as u32 }
    }

    fn lexeme(&self) -> &'a str {
        &self.text[self.start..self.end]
    }

    #[cold]
    fn unexpected(&self, wanted: &str) -> Box<Diagnostic> {
        let found = match self.token {
            Token::Invalid(reason) => return Diagnostic::error(reason).at(self.span(), "here"),
            Token::EndOfFile => "the end of the file".to_owned(),
            Token::String => "a string".to_owned(),
            _ => format!("`{}`", self.lexeme()),
        };
        Diagnostic::error(format!("expected {wanted}, found {found}")).at(self.span(), format!("expected {wanted}"))
    }

    fn nested<T>(&mut self, parse: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if self.depth >= MAX_NESTING {
            return Err(Diagnostic::error("this text nests too deeply")
                .at(self.span(), "the limit is reached here")
                .note(format!("the limit is {MAX_NESTING} levels"))
                .hint("give inner parts names of their own"));
        }
        self.depth += 1;
        let parsed = stacker::maybe_grow(128 << 10, 4 << 20, || parse(self));
        self.depth -= 1;
        parsed
    }

    /// One or more items with commas between them.
    fn separated<T>(&mut self, mut item: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        let mut items = vec![item(self)?];
        while self.eat(Token::Comma) {
            items.push(item(self)?);
        }
        Ok(items)
    }

    fn identifier(&mut self) -> Result<(Name, Span)> {
        if self.token != Token::Identifier {
            let error = self.unexpected("a name");
            let is_keyword = self.token.text().is_some_and(|text| text.starts_with(char::is_alphabetic));
            return Err(if is_keyword { error.note(format!("`{}` is a keyword", self.lexeme())) } else { error });
        }
        let (text, span) = (self.lexeme(), self.span());
        let name = if text.starts_with('\'') && text.contains('\\') {
            Name::new(&text.replace("\\?", "?").replace("\\\"", "\""))
        } else {
            Name::new(text)
        };
        self.advance();
        Ok((name, span))
    }

    fn path(&mut self) -> Result<Path> {
        let start = self.start;
        let global = self.eat(Token::Dot);
        let mut names = vec![self.identifier()?.0];
        while self.token == Token::Dot && self.peek() == Token::Identifier {
            self.advance();
            names.push(self.identifier()?.0);
        }
        Ok(Path { global, names, span: self.since(start) })
    }

    fn string(&mut self) -> Result<Arc<str>> {
        if self.token != Token::String {
            return Err(self.unexpected("a string"));
        }
        let quoted = &self.text[self.start + 1..self.end - 1];
        let text = if memchr::memchr2(b'\\', b'\r', quoted.as_bytes()).is_none() {
            quoted.into()
        } else {
            let unknown_escape = |offset: usize| {
                let start = (self.start + 1 + offset) as u32;
                let end = start + quoted[offset..].chars().take(2).map(char::len_utf8).sum::<usize>() as u32;
                Diagnostic::error("this is no escape of Modelica")
                    .at(Span { start, end, ..self.span() }, "in this string")
                    .hint("write a backslash as `\\\\`")
            };
            lexer::unescape(quoted).map_err(unknown_escape)?.into()
        };
        self.advance();
        Ok(text)
    }

    fn description(&mut self) -> Result<Option<Arc<str>>> {
        if self.token != Token::String {
            return Ok(None);
        }
        let first = self.string()?;
        let mut more = String::new();
        while self.eat(Token::Operator(crate::ast::Operator::Add)) {
            more += &self.string()?;
        }
        Ok(Some(if more.is_empty() { first } else { format!("{first}{more}").into() }))
    }

    /// Passes over an annotation, and gives the place of its parenthesis.
    fn skip_annotation(&mut self) -> Result<Option<u32>> {
        if !self.eat(Token::Annotation) {
            return Ok(None);
        }
        let start = self.start as u32;
        self.skip_parenthesis()?;
        Ok(Some(start))
    }

    fn skip_parenthesis(&mut self) -> Result<()> {
        if self.token != Token::Open {
            return Err(self.unexpected("`(`"));
        }
        let end = crate::skip::parenthesis(self.text.as_bytes(), self.start);
        let unclosed = || Diagnostic::error("this parenthesis is never closed").at(self.span(), "opened here");
        self.resume_at(end.ok_or_else(unclosed)?);
        Ok(())
    }

    fn annotation(&mut self) -> Result<Option<Annotation>> {
        let start = self.skip_annotation()?;
        Ok(start.map(|start| Annotation { text: self.source.clone(), start, parsed: Default::default() }))
    }

    /// A description and an annotation, of which the first is kept.
    fn comment(&mut self) -> Result<Option<Arc<str>>> {
        let description = self.description()?;
        self.skip_annotation()?;
        Ok(description)
    }
}
