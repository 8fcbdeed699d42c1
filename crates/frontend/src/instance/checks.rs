//! The rules on lookup, inheritance and redeclaration (specification, chapters 5 and 7).

use flowjump_syntax::{Result, Span};

use super::{ComponentId, Flattener, NodeId, error};
use crate::typing::{Signature, Site};

impl Flattener<'_> {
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
    pub fn check_instance(&mut self, _: NodeId) -> Result<()> {
        Ok(())
    }
    pub fn check_component(&mut self, _: ComponentId) -> Result<()> {
        Ok(())
    }
}
