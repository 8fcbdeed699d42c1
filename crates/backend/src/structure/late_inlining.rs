//! Inlines the functions that are kept as calls only for their `derivative` annotations. That shows which arguments
//! they really read, and in which they are linear.

use flowjump_code::{Graph, Node, NodeId, NodeMap, SubroutineId, Target};
use flowjump_model::Inline;
use rustc_hash::FxHashMap;

use crate::incidence::Walker;
use crate::scalarize::Functions;
use crate::system::Equation;

const MOST_NODES: usize = 400;

#[derive(Debug, Default)]
pub(crate) struct Inliner {
    /// By subroutine, its outputs if it is to be inlined.
    bodies: Vec<Option<Vec<NodeId>>>,
    has_any: bool,
    done: NodeMap<NodeId>,
    walker: Walker,
}

impl Inliner {
    pub fn equation(&mut self, graph: &mut Graph, functions: &Functions, equation: Equation) -> Equation {
        let [left, right] = [equation.left, equation.right].map(|side| self.expression(graph, functions, side));
        Equation { left, right, ..equation }
    }

    pub fn expression(&mut self, graph: &mut Graph, functions: &Functions, root: NodeId) -> NodeId {
        // A subroutine comes after those that it calls, unless they are recursive.
        while self.bodies.len() < graph.subroutines.len() {
            let body = self.body(graph, functions, SubroutineId::new(self.bodies.len()));
            self.has_any |= body.is_some();
            self.bodies.push(body);
        }
        self.expand(graph, root)
    }

    fn body(&mut self, graph: &mut Graph, functions: &Functions, id: SubroutineId) -> Option<Vec<NodeId>> {
        let signature = functions.signatures.get(&Target::Subroutine(id))?;
        let function = &functions.table.model.functions[signature.function.index()];
        if !matches!(function.inline, Inline::Late | Inline::Always) || !function.inverses.is_empty() {
            return None;
        }
        let outputs = graph.subroutines[id.index()].outputs.clone();
        let (outputs, mut size) = (Vec::from_iter(outputs.into_iter().map(|output| self.expand(graph, output))), 0);
        self.walker.walk(graph, outputs.iter().copied(), |_| {
            size += 1;
            size <= MOST_NODES
        });
        // The first output stands for the assertions, which nothing would read any more.
        (size <= MOST_NODES && graph.value(outputs[0]).is_some()).then_some(outputs)
    }

    fn expand(&mut self, graph: &mut Graph, root: NodeId) -> NodeId {
        if !self.has_any {
            return root;
        }
        graph.fold(root, &mut self.done, |graph, id, operands| {
            if let Node::Output(_, position) = graph.node(id)
                && let Node::Call(Target::Subroutine(callee), list) = graph.node(operands[0])
                && let Some(Some(body)) = self.bodies.get(callee.index())
            {
                return graph.substitute(
                    body[position as usize],
                    &mut FxHashMap::default(),
                    |graph, node| match node {
                        Node::Argument(position) => Some(graph.arguments(list)[position as usize]),
                        _ => None,
                    },
                );
            }
            if graph.operands(id).as_slice() == operands { id } else { graph.with_operands(id, operands) }
        })
    }
}
