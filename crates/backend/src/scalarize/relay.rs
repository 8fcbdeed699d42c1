//! Passes the outputs of a large call through one variable.
//!
//! Each output of a call depends on each input, which for a Fourier transform makes millions of dependences. In a `when`
//! nothing is differentiated, so the host can keep the outputs, and each can read a ticket for them instead.

use flowjump_code::{Graph, Target};
use flowjump_model::Type;
use flowjump_syntax::Span;

use super::{HostFunction, Scalarizer, Val};
use crate::system::{Equation, Role};

/// Of inputs times outputs.
const LEAST_DEPENDENCES: usize = 50_000;

impl Scalarizer<'_> {
    pub(super) fn relay(&mut self, inputs: usize, outputs: Vec<Val>, span: Span) -> Vec<Val> {
        if !self.scope.in_when || self.scope.compiled {
            return outputs;
        }
        let mut computed = Vec::new();
        for output in &outputs {
            output.for_each_scalar(|node| computed.extend(self.system.graph.value(node).is_none().then_some(node)));
        }
        if computed.len() < 2 || inputs * computed.len() < LEAST_DEPENDENCES {
            return outputs;
        }
        let keep = self.functions.add_host(HostFunction::Keep, span);
        let fetch = self.functions.add_host(HostFunction::Fetch(keep), span);
        let (slot, guard) = (self.auxiliary(Type::Integer, Role::Discrete, span), self.scope.guard);
        let (origin, graph) = (self.origin_at(span), &mut self.system.graph);
        let call = graph.call(Target::Host(keep, 1), &computed);
        let (ticket, issued) = (graph.load(slot), graph.output(call, 0));
        let right = graph.select(guard, issued, Graph::ZERO);
        self.conditions.push(Equation { left: ticket, right, ty: Type::Integer, assigns: true, origin });
        let mut positions = 0_u32..;
        let mut fetched = |node| {
            if graph.value(node).is_some() {
                return node;
            }
            let position = graph.constant(positions.next().map_or(0.0, f64::from));
            let call = graph.call(Target::Host(fetch, 1), &[position, ticket]);
            graph.output(call, 0)
        };
        outputs.iter().map(|output| output.map(&mut fetched)).collect()
    }
}
