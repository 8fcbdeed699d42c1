//! Inlines the functions that were kept as calls only for their `derivative` annotations, once the index is reduced.
//! That shows which arguments they really read, and in which they are linear.

use flowjump_code::{Graph, Node, NodeId, NodeMap, SubroutineId, Target};
use flowjump_model::Inline;
use rustc_hash::FxHashMap;

use super::problem::{Analyzer, Problem};
use crate::scalarize::Functions;
use crate::system::{Equation, System};

const MOST_NODES: usize = 400;

struct Inliner {
    /// By subroutine.
    is_wanted: Vec<bool>,
    done: NodeMap<NodeId>,
}

/// Changes the system, the problem and the equations `others` alike.
pub(crate) fn apply(
    (system, functions): (&mut System, &Functions),
    problem: &mut Problem,
    others: &mut [Equation],
    analyzer: &mut Analyzer,
) {
    let mut inliner = Inliner { is_wanted: vec![false; system.graph.subroutines.len()], done: NodeMap::default() };
    // A subroutine comes after those that it calls, unless they are recursive.
    for index in 0..inliner.is_wanted.len() {
        let Some(signature) = functions.signatures.get(&Target::Subroutine(SubroutineId::new(index))) else { continue };
        let function = &functions.table.model.functions[signature.function.index()];
        if !matches!(function.inline, Inline::Late | Inline::Always) || !function.inverses.is_empty() {
            continue;
        }
        let (graph, mut size) = (&mut system.graph, 0);
        let outputs =
            Vec::from_iter(graph.subroutines[index].outputs.clone().into_iter().map(|o| inliner.expand(graph, o)));
        analyzer.walker.walk(graph, outputs.iter().copied(), |_| {
            size += 1;
            size <= MOST_NODES
        });
        // The first output stands for the assertions, which nothing would read any more.
        inliner.is_wanted[index] = size <= MOST_NODES && graph.value(outputs[0]).is_some();
        graph.subroutines[index].outputs = outputs;
    }
    if !inliner.is_wanted.contains(&true) {
        return;
    }
    system.rewrite(|graph, node| inliner.expand(graph, node));
    let (mut equations, graph) = (std::mem::take(problem).equations, &mut system.graph);
    for equation in equations.iter_mut().chain(others) {
        (equation.left, equation.right) = (inliner.expand(graph, equation.left), inliner.expand(graph, equation.right));
    }
    equations.into_iter().for_each(|equation| problem.push(equation, graph, analyzer));
}

impl Inliner {
    fn expand(&mut self, graph: &mut Graph, root: NodeId) -> NodeId {
        graph.fold(root, &mut self.done, |graph, id, operands| {
            if let Node::Output(_, position) = graph.node(id)
                && let Node::Call(Target::Subroutine(callee), list) = graph.node(operands[0])
                && self.is_wanted[callee.index()]
            {
                let output = graph.subroutines[callee.index()].outputs[position as usize];
                return graph.substitute(output, &mut FxHashMap::default(), |graph, node| match node {
                    Node::Argument(position) => Some(graph.arguments(list)[position as usize]),
                    _ => None,
                });
            }
            if graph.operands(id).as_slice() == operands { id } else { graph.with_operands(id, operands) }
        })
    }
}
