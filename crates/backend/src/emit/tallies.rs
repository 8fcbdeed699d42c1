//! Keeps a recorded sum of Integers over many parts up to date one part at a time. Such sums are exact in any order.

use flowjump_code::{Graph, Node};
use flowjump_model::{Binary, Type};

use super::Solution;
use super::partition::Partition;
use crate::events::timing::Timing;
use crate::incidence::Walker;
use crate::solve::schedule::BlockKind;
use crate::system::{Name, Role, System, Variable};

const LEAST_TERMS: usize = 8;

pub(super) fn find(system: &mut System, solution: &mut Solution, partition: &mut Partition) {
    if partition.parts.len() < LEAST_TERMS {
        return;
    }
    let mut walker = Walker::default();
    for block in solution.schedule.blocks.iter_mut().filter(|block| block.reads.len() >= LEAST_TERMS) {
        let BlockKind::Assign(sum) = &mut block.kind else { continue };
        if partition.is_owned(sum.slot) || system.variable(sum.slot).ty != Type::Integer {
            continue;
        }
        let total = system.add_variable(Variable::new(Name::Auxiliary, sum.origin, Type::Integer, Role::Given));
        let graph = &mut system.graph;
        let (mut open, mut rest) = (sum.value, graph.load(total));
        while open != Graph::ZERO {
            let term;
            (open, term) =
                if let Node::Binary(Binary::Add, a, b) = graph.node(open) { (a, b) } else { (Graph::ZERO, open) };
            if let Node::Load(slot) = graph.node(term)
                && let Some(part) = partition.owner(slot).filter(|_| solution.timings.of(slot) == Timing::Discrete)
            {
                partition.parts[part].tallies.push((slot, total));
            } else {
                rest = graph.add(rest, term);
            }
        }
        sum.value = rest;
        block.reads = walker.reads(graph, [rest]);
    }
}
