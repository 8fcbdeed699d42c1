//! Gives long guards of watches variables of their own. Each branch of an `elseif` chain is guarded by all those before
//! it, which would otherwise make the incidence quadratic.

use flowjump_code::{Graph, Node, NodeId, NodeMap, Slot};
use flowjump_model::{Binary, Type};

use crate::system::{Equation, Name, Role, System, TIME, Variable};

/// In conjunctions.
const LONGEST: u32 = 16;

#[derive(Clone, Copy)]
struct Shortened {
    node: NodeId,
    length: u32,
    is_discrete: bool,
}

pub(crate) fn shorten(system: &mut System) {
    let System { graph, variables, equations, watches, .. } = system;
    let mut known = NodeMap::default();
    for watch in watches {
        let shortened = graph.fold(watch.guard, &mut known, |graph, id, operands: &[Shortened]| {
            let is_discrete = match graph.node(id) {
                Node::Load(slot) => slot != TIME && variables[slot.index()].role != Role::Continuous,
                Node::Call(..) => false,
                _ => operands.iter().all(|operand| operand.is_discrete),
            };
            if !is_discrete
                || !matches!(
                    graph.node(id),
                    Node::Binary(Binary::And, ..) | Node::Select(_, _, Graph::ZERO) | Node::Select(_, Graph::ZERO, _)
                )
            {
                return Shortened { node: id, length: 0, is_discrete };
            }
            let length = 1 + operands.iter().map(|operand| operand.length).sum::<u32>();
            let right = graph.with_operands(id, &Vec::from_iter(operands.iter().map(|operand| operand.node)));
            if length < LONGEST {
                return Shortened { node: right, length, is_discrete };
            }
            variables.push(Variable::new(Name::Auxiliary, watch.origin, Type::Boolean, Role::Discrete));
            let left = graph.load(Slot::new(variables.len() - 1));
            equations.push(Equation { left, right, ty: Type::Boolean, assigns: true, origin: watch.origin });
            Shortened { node: left, length: 0, is_discrete }
        });
        watch.guard = shortened.node;
    }
}
