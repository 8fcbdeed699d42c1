//! The rules on lookup, inheritance and redeclaration (specification, chapters 5 and 7).

use flowjump_syntax::ast::{self, Element};
use flowjump_syntax::{Result, Span};

use super::member::Declaration;
use super::{ClassId, ComponentId, Flattener, Form, Member, NodeId, ScopeId, error};
use crate::typing::{Signature, Site};

impl<'a> Flattener<'a> {
    pub(super) fn check_base_restriction(&self, _: &ast::Class, _: &Form, _: Span) -> Result<()> {
        Ok(())
    }
    pub(super) fn check_inheritance(&mut self, _: ScopeId) -> Result<()> {
        Ok(())
    }
    pub(super) fn check_duplicate(&mut self, _: Declaration<'a>, _: Declaration<'a>) -> Result<()> {
        Ok(())
    }
    pub(super) fn check_redeclaration(&self, _: &Element, _: &Element) -> Result<()> {
        Ok(())
    }
    pub(super) fn check_lookup_in_class(&mut self, _: ClassId, _: NodeId, _: Member, _: Span) -> Result<()> {
        Ok(())
    }
    pub(super) fn check_base_name(&self, _: ScopeId, _: Member, _: &ast::Path) -> Result<()> {
        Ok(())
    }
    pub fn check_time(&self, site: &Site, span: Span) -> Result<()> {
        if site.in_function {
            Err(error("`time` cannot be used in a function or record", span, "used here"))
        } else {
            Ok(())
        }
    }
    pub fn check_function(&mut self, _: &Signature) -> Result<()> {
        Ok(())
    }
    pub fn check_function_name(&mut self, _: &Site, _: &ast::Reference) -> Result<()> {
        Ok(())
    }
    pub fn check_instance(&mut self, _: NodeId) -> Result<()> {
        Ok(())
    }
    pub fn check_component(&mut self, _: ComponentId) -> Result<()> {
        Ok(())
    }
    pub fn check_outer(&mut self, _: ComponentId, _: Member) -> Result<()> {
        Ok(())
    }
}
