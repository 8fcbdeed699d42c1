//! Scalar expression graphs, the register code made from them, and its interpreter. Internal to flowjump.

mod graph;
mod host;
mod memo;
mod simplify;

pub use graph::{Arguments, Graph, HostId, Node, NodeId, Slot, Subroutine, SubroutineId, Target};
pub use host::Host;
pub use memo::{Memo, NodeMap};
