//! The width of the hysteresis around a threshold.

use flowjump_code::{Graph, Node, NodeId, NodeMap};
use flowjump_model::{Binary, Unary};

use crate::system::{Role, System, TOLERANCE, Variable};

/// The band, as a fraction of the error that the tolerance allows.
const FRACTION: f64 = 1e-4;
/// A small threshold tells the scale of its signal, which is taken to be at most this many times as large.
const MOST_SIZE_PER_THRESHOLD: f64 = 1e7;
/// Thresholds below this stand for zero.
const LEAST_THRESHOLD: f64 = 1e-14;

#[derive(Debug, Default)]
pub(super) struct Bands {
    sizes: NodeMap<f64>,
}

impl Bands {
    /// How far `signal` must pass `threshold`.
    pub fn around(&mut self, system: &mut System, signal: NodeId, threshold: NodeId) -> NodeId {
        let System { graph, variables, .. } = system;
        let mut size = graph.fold(signal, &mut self.sizes, |graph, id, operands| size(graph, variables, id, operands));
        if let Some(value) = graph.value(threshold).filter(|value| value.abs() > LEAST_THRESHOLD) {
            size = size.min(MOST_SIZE_PER_THRESHOLD * value.abs());
        }
        let [size, finite, fraction] = [size, 1e300, FRACTION].map(|value| graph.constant(value));
        let magnitude = graph.unary(Unary::Abs, threshold);
        let magnitude = graph.binary(Binary::Min, magnitude, finite);
        let scale = graph.add(size, magnitude);
        let (scale, tolerance) = (graph.multiply(fraction, scale), graph.load(TOLERANCE));
        graph.multiply(scale, tolerance)
    }
}

/// The magnitude of an expression where its variables have their nominal values.
fn size(graph: &Graph, variables: &[Variable], id: NodeId, operands: &[f64]) -> f64 {
    let size = match (graph.node(id), operands) {
        (Node::Constant(bits), _) => f64::from_bits(bits).abs(),
        (Node::Load(slot), _) => {
            let variable = &variables[slot.index()];
            let typical =
                if let Role::Parameter { binding, .. } = variable.role { Some(binding) } else { variable.nominal };
            typical.and_then(|node| graph.value(node)).map_or(1.0, f64::abs)
        }
        (Node::Unary(Unary::Negate | Unary::Abs, _), &[a]) => a,
        (Node::Unary(Unary::Sqrt, _), &[a]) => a.sqrt(),
        (Node::Binary(Binary::Multiply, ..), &[a, b]) => a * b,
        // A divisor that varies may be far from its nominal value, and a band that is too wide hides crossings.
        (Node::Binary(Binary::Divide, _, divisor), &[a, b]) if graph.value(divisor).is_some() || b > 1.0 => a / b,
        (Node::Binary(Binary::Add | Binary::Subtract, ..), &[a, b]) => a.max(b),
        (Node::Binary(Binary::Min | Binary::Max, ..), &[a, b]) | (Node::Select(..), &[_, a, b]) => a.min(b),
        _ => 1.0,
    };
    if size.is_normal() { size } else { 1.0 }
}
