//! Equations and statements.

use super::Parser;
use crate::ast::{Equation, EquationKind, Expr, ExprKind, ForIndex, Reference, Section, Statement, StatementKind};
use crate::lexer::Token;
use crate::{Diagnostic, Result};

type Item<P, T> = fn(&mut P) -> Result<T>;
type Branches<T> = Vec<(Expr, Vec<T>)>;

impl Parser<'_> {
    pub(super) fn section<T>(&mut self, initial: bool, item: Item<Self, T>) -> Result<Section<T>> {
        let span = self.span();
        self.advance();
        Ok(Section { initial, span, items: self.block(item)? })
    }

    fn block<T>(&mut self, item: Item<Self, T>) -> Result<Vec<T>> {
        use Token::*;
        let mut items = Vec::new();
        while !matches!(self.token, End | Else | Elseif | Elsewhen | Equation | Algorithm | Public | Protected)
            && !matches!(self.token, External | Annotation | EndOfFile)
            && !self.is_at_initial_section()
        {
            items.push(self.nested(item)?);
            self.comment()?;
            self.expect(Semicolon)?;
        }
        Ok(items)
    }

    /// From `if` or `when` to the end of the last branch that starts with `more`.
    fn branches<T>(&mut self, more: Token, item: Item<Self, T>) -> Result<Branches<T>> {
        let mut branches = Vec::new();
        while branches.is_empty() || self.token == more {
            self.advance();
            let condition = self.expression()?;
            if self.token == Token::Equals {
                return Err(self.unexpected("`then`").hint("a comparison is written `==`"));
            }
            self.expect(Token::Then)?;
            branches.push((condition, self.block(item)?));
        }
        Ok(branches)
    }

    fn close(&mut self, keyword: Token) -> Result<()> {
        self.expect(Token::End)?;
        self.expect(keyword)
    }

    fn conditional<T>(&mut self, item: Item<Self, T>) -> Result<(Branches<T>, Vec<T>)> {
        let branches = self.branches(Token::Elseif, item)?;
        let otherwise = if self.eat(Token::Else) { self.block(item)? } else { Vec::new() };
        self.close(Token::If)?;
        Ok((branches, otherwise))
    }

    fn when<T>(&mut self, item: Item<Self, T>) -> Result<Branches<T>> {
        let branches = self.branches(Token::Elsewhen, item)?;
        self.close(Token::When)?;
        Ok(branches)
    }

    fn loop_body<T>(&mut self, keyword: Token, item: Item<Self, T>) -> Result<Vec<T>> {
        self.expect(Token::Loop)?;
        let body = self.block(item)?;
        self.close(keyword)?;
        Ok(body)
    }

    /// From `for` on. Each index is a level of nesting.
    pub(super) fn for_indices(&mut self) -> Result<Vec<ForIndex>> {
        self.advance();
        let (name, span) = self.identifier()?;
        let range = self.eat(Token::In).then(|| self.expression()).transpose()?;
        let mut indices = if self.token == Token::Comma { self.nested(Self::for_indices)? } else { Vec::new() };
        indices.insert(0, ForIndex { name, span, range });
        Ok(indices)
    }

    pub(super) fn connect(&mut self) -> Result<(Reference, Reference)> {
        self.advance();
        self.expect(Token::Open)?;
        let first = self.reference()?;
        self.expect(Token::Comma)?;
        let second = self.reference()?;
        self.expect(Token::Close)?;
        Ok((first, second))
    }

    pub(super) fn equation(&mut self) -> Result<Equation> {
        let start = self.start;
        let kind = match self.token {
            Token::If => self
                .conditional(Self::equation)
                .map(|(branches, otherwise)| EquationKind::If { branches, otherwise })?,
            Token::When => EquationKind::When(self.when(Self::equation)?),
            Token::For => EquationKind::For(self.for_indices()?, self.loop_body(Token::For, Self::equation)?),
            Token::Connect => self.connect().map(|(a, b)| EquationKind::Connect(a, b))?,
            _ => {
                let left = self.expression()?;
                match (self.token, left.kind) {
                    (Token::Equals, kind) => {
                        self.advance();
                        EquationKind::Equal(Expr { kind, span: left.span }, self.expression()?)
                    }
                    (Token::Assign, _) => {
                        return Err(self.unexpected("`=`").hint("`:=` assigns, and belongs in an `algorithm` section"));
                    }
                    (_, ExprKind::Call(call)) => EquationKind::Call(call),
                    (Token::Identifier, ExprKind::Reference(_)) => {
                        return Err(self.unexpected("`=`").hint("declarations come before the keyword `equation`"));
                    }
                    _ => return Err(self.unexpected("`=`")),
                }
            }
        };
        Ok(Equation { kind, span: self.since(start) })
    }

    pub(super) fn statement(&mut self) -> Result<Statement> {
        let start = self.start;
        let kind = match self.token {
            Token::If => self
                .conditional(Self::statement)
                .map(|(branches, otherwise)| StatementKind::If { branches, otherwise })?,
            Token::When => StatementKind::When(self.when(Self::statement)?),
            Token::For => StatementKind::For(self.for_indices()?, self.loop_body(Token::For, Self::statement)?),
            Token::While => {
                self.advance();
                StatementKind::While(self.expression()?, self.loop_body(Token::While, Self::statement)?)
            }
            Token::Break => self.take(StatementKind::Break),
            Token::Return => self.take(StatementKind::Return),
            _ => {
                let target = self.primary()?;
                match (self.token, target.kind) {
                    (Token::Assign, kind @ (ExprKind::Reference(_) | ExprKind::Tuple(_))) => {
                        self.advance();
                        StatementKind::Assign(Expr { kind, span: target.span }, self.expression()?)
                    }
                    (Token::Assign, _) => {
                        return Err(Diagnostic::error("only a variable can be assigned").at(target.span, "no variable"));
                    }
                    (Token::Equals, _) => return Err(self.unexpected("`:=`").hint("an algorithm assigns with `:=`")),
                    (_, ExprKind::Call(call)) => StatementKind::Call(call),
                    _ => return Err(self.unexpected("`:=`")),
                }
            }
        };
        Ok(Statement { kind, span: self.since(start) })
    }
}
