//! From a flat model to scalar equations over one graph, by symbolic execution.

mod host;
mod template;

use std::sync::Arc;

use flowjump_code::{Memo, NodeId, Slot};
use flowjump_externals::Host;
use flowjump_model::{FlatModel, VariableId};
use flowjump_syntax::{Diagnostic, Result};

pub use host::{HostState, HostTable};

use crate::system::System;

/// What can be set between runs. All other parameters are folded into the equations.
#[derive(Clone, Debug, Default)]
pub struct Tunable {
    pub parameters: Vec<VariableId>,
    pub starts: Vec<VariableId>,
}

pub struct Functions {
    table: HostTable,
}

pub fn scalarize(_: &Arc<FlatModel>, _: &Tunable, _: Host) -> Result<(System, Functions)> {
    Err(Diagnostic::unsupported("models cannot be scalarized yet"))
}

impl Functions {
    pub fn differentiate(
        &mut self,
        _: &mut System,
        _: NodeId,
        _: &mut impl Memo<NodeId>,
        _: &mut impl FnMut(&mut System, Slot) -> NodeId,
    ) -> Result<NodeId> {
        Err(Diagnostic::unsupported("expressions cannot be differentiated yet"))
    }

    pub fn differentiate_by_time(
        &mut self,
        system: &mut System,
        node: NodeId,
        memo: &mut impl Memo<NodeId>,
        leaf: &mut impl FnMut(&mut System, Slot) -> NodeId,
    ) -> Result<NodeId> {
        self.differentiate(system, node, memo, leaf)
    }

    pub fn invert(&mut self, _: &mut System, _: NodeId, _: usize, _: NodeId) -> Option<NodeId> {
        None
    }

    pub fn finish(self, _: &System) -> HostTable {
        self.table
    }
}
