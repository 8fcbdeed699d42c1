//! Which variables an expression reads.

use flowjump_code::{Graph, Memo, Node, NodeId, NodeMap, Slot};
use smallvec::SmallVec;

pub(crate) type Slots = SmallVec<[Slot; 6]>;

/// Work space for walks, each of which costs only the nodes that it reaches.
#[derive(Debug, Default)]
pub(crate) struct Walker {
    seen: NodeMap<()>,
    stack: Vec<NodeId>,
}

impl Walker {
    /// Visits each node once, from left to right, and its operands if `visit` says so.
    pub fn walk(
        &mut self,
        graph: &Graph,
        roots: impl IntoIterator<Item = NodeId>,
        mut visit: impl FnMut(Node) -> bool,
    ) {
        self.seen.clear();
        for root in roots {
            self.stack.push(root);
            while let Some(id) = self.stack.pop() {
                let node = graph.node(id);
                if matches!(node, Node::Constant(_)) || self.seen.recall(id).is_some() {
                    continue;
                }
                self.seen.remember(id, ());
                match node {
                    _ if !visit(node) => {}
                    Node::Constant(_) | Node::Load(_) | Node::Argument(_) => {}
                    Node::Unary(_, a) | Node::Output(a, _) => self.stack.push(a),
                    Node::Binary(_, a, b) => self.stack.extend([b, a]),
                    Node::Select(condition, a, b) => self.stack.extend([b, a, condition]),
                    Node::Call(_, list) => self.stack.extend(graph.arguments(list).iter().rev()),
                }
            }
        }
    }

    /// Each once, from left to right.
    pub fn reads(&mut self, graph: &Graph, roots: impl IntoIterator<Item = NodeId>) -> Slots {
        let mut slots = Slots::new();
        self.walk(graph, roots, |node| {
            if let Node::Load(slot) = node {
                slots.push(slot);
            }
            true
        });
        slots
    }
}
