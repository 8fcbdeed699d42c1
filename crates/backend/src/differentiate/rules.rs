//! The derivatives of the scalar operators. `value` is the node being differentiated.

use flowjump_code::{Graph, NodeId};
use flowjump_model::{Binary, Unary};

pub(super) fn unary_varies(operator: Unary) -> bool {
    !matches!(operator, Unary::Not | Unary::Sign | Unary::Floor | Unary::Ceil | Unary::Truncate)
}

pub(super) fn binary_varies(operator: Binary) -> bool {
    use Binary::*;
    matches!(operator, Add | Subtract | Multiply | Divide | Power | Atan2 | Min | Max)
}

/// `1 + x²` or `1 - x²`
fn one_and_square(graph: &mut Graph, operator: Binary, x: NodeId) -> NodeId {
    let square = graph.multiply(x, x);
    graph.binary(operator, Graph::ONE, square)
}

pub(super) fn unary(graph: &mut Graph, operator: Unary, value: NodeId, a: NodeId, da: NodeId) -> NodeId {
    use Binary::{Add, Divide, Multiply, Subtract};
    if da == Graph::ZERO {
        return Graph::ZERO;
    }
    let (by, factor) = match operator {
        Unary::Negate => return graph.negate(da),
        Unary::Abs => {
            let (is_positive, negated) = (graph.binary(Binary::GreaterEqual, a, Graph::ZERO), graph.negate(da));
            return graph.select(is_positive, da, negated);
        }
        Unary::Sqrt => (Divide, graph.add(value, value)),
        Unary::Sin => (Multiply, graph.unary(Unary::Cos, a)),
        Unary::Cos => {
            let sine = graph.unary(Unary::Sin, a);
            (Multiply, graph.negate(sine))
        }
        Unary::Tan => (Multiply, one_and_square(graph, Add, value)),
        Unary::Asin | Unary::Acos => {
            let rest = one_and_square(graph, Subtract, a);
            let root = graph.unary(Unary::Sqrt, rest);
            (Divide, if operator == Unary::Asin { root } else { graph.negate(root) })
        }
        Unary::Atan => (Divide, one_and_square(graph, Add, a)),
        Unary::Sinh => (Multiply, graph.unary(Unary::Cosh, a)),
        Unary::Cosh => (Multiply, graph.unary(Unary::Sinh, a)),
        Unary::Tanh => (Multiply, one_and_square(graph, Subtract, value)),
        Unary::Exp => (Multiply, value),
        Unary::Log => (Divide, a),
        Unary::Log10 => {
            let scale = graph.constant(std::f64::consts::LN_10);
            (Divide, graph.multiply(scale, a))
        }
        Unary::Not | Unary::Sign | Unary::Floor | Unary::Ceil | Unary::Truncate => return Graph::ZERO,
    };
    graph.binary(by, da, factor)
}

pub(super) fn binary(
    graph: &mut Graph,
    operator: Binary,
    value: NodeId,
    (a, da): (NodeId, NodeId),
    (b, db): (NodeId, NodeId),
) -> NodeId {
    if da == Graph::ZERO && db == Graph::ZERO {
        return Graph::ZERO;
    }
    match operator {
        Binary::Add | Binary::Subtract => graph.binary(operator, da, db),
        Binary::Multiply => {
            let (first, second) = (graph.multiply(da, b), graph.multiply(db, a));
            graph.add(first, second)
        }
        Binary::Divide => {
            let second = graph.multiply(value, db);
            let difference = graph.subtract(da, second);
            graph.divide(difference, b)
        }
        Binary::Power => {
            let (by_base, by_exponent) = (power_by_base(graph, a, b, da), power_by_exponent(graph, value, a, db));
            graph.add(by_base, by_exponent)
        }
        Binary::Atan2 => {
            let [first, second, a2, b2] = [(da, b), (db, a), (a, a), (b, b)].map(|(x, y)| graph.multiply(x, y));
            let (difference, squares) = (graph.subtract(first, second), graph.add(a2, b2));
            graph.divide(difference, squares)
        }
        Binary::Min | Binary::Max => {
            let takes_first = graph.binary(if operator == Binary::Min { Binary::Less } else { Binary::Greater }, a, b);
            graph.select(takes_first, da, db)
        }
        _ => Graph::ZERO,
    }
}

fn power_by_base(graph: &mut Graph, base: NodeId, exponent: NodeId, rate: NodeId) -> NodeId {
    if rate == Graph::ZERO {
        return Graph::ZERO;
    }
    let lower = graph.subtract(exponent, Graph::ONE);
    let power = graph.binary(Binary::Power, base, lower);
    let slope = graph.multiply(exponent, power);
    graph.multiply(slope, rate)
}

fn power_by_exponent(graph: &mut Graph, value: NodeId, base: NodeId, rate: NodeId) -> NodeId {
    if rate == Graph::ZERO {
        return Graph::ZERO;
    }
    let logarithm = graph.unary(Unary::Log, base);
    let slope = graph.multiply(value, logarithm);
    // Where the base is not positive, the power is zero or its exponent cannot vary.
    let is_defined = graph.binary(Binary::Greater, base, Graph::ZERO);
    let slope = graph.select(is_defined, slope, Graph::ZERO);
    graph.multiply(slope, rate)
}
