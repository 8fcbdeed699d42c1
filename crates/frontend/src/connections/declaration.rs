//! What holds for a connector whether or not it is connected: its flows, the flow that carries each of its streams,
//! and its balance (specification, sections 9.3.1 and 15.1).

use flowjump_model::{Origin, Type, Variability, Variable, VariableId};
use flowjump_syntax::{Diagnostic, Result};
use rustc_hash::FxHashMap;

use super::connector::{Connector, Element, RecordFlow, Role, Scalar, Side};

#[derive(Default)]
pub struct Declared<'a> {
    /// Each is zero on this side unless it is connected there.
    pub flows: Vec<(Flow<'a>, Side, Origin)>,
    pub carriers: FxHashMap<VariableId, Element>,
    /// A connector with more potentials than flows, or fewer, still gives clear equations.
    pub unbalanced: Vec<Diagnostic>,
}

#[derive(Clone, Copy)]
pub enum Flow<'a> {
    Scalar(Element),
    Record(&'a RecordFlow),
}

impl Flow<'_> {
    pub fn first(self) -> Option<Element> {
        match self {
            Self::Scalar(element) => Some(element),
            Self::Record(record) => record.members.first(),
        }
    }
}

impl<'a> Declared<'a> {
    pub fn add(&mut self, connector: &'a Connector, at: Origin, sides: &[Side], variables: &[Variable]) -> Result<()> {
        let start = self.flows.len();
        self.add_flows(connector, at, sides)?;
        let mut loose = Vec::new();
        self.find_carriers(connector, &mut loose, at, variables)?;
        if let Some(stream) = loose.first() {
            let message = format!("the stream `{}` has no flow to carry it", variables[stream.index()].name);
            return Err(Diagnostic::error(message)
                .at(at.span, "in this connector")
                .hint("a stream connector has exactly one scalar `flow Real`"));
        }
        // Members of expandable connectors need not be connectors.
        if sides.len() == 1 || self.flows.len() > start {
            self.unbalanced.extend(check_balance(connector, at, variables).err().map(|breach| *breach));
        }
        Ok(())
    }

    fn add_flows(&mut self, connector: &'a Connector, at: Origin, sides: &[Side]) -> Result<()> {
        let flow = match connector {
            Connector::Scalar(Scalar { element, role: Role::Flow, .. }) => Flow::Scalar(*element),
            Connector::RecordFlow(record) => Flow::Record(record),
            Connector::Overdetermined(node) if count_flows(&node.members) > 0 => {
                return Err(Diagnostic::error("a type or record with an `equalityConstraint` cannot hold a flow")
                    .at(at.span, "in this connector"));
            }
            _ => return connector.children().try_for_each(|child| self.add_flows(child, at, sides)),
        };
        self.flows.extend(sides.iter().map(|&side| (flow, side, at)));
        Ok(())
    }

    /// Gives each stream the flow of the smallest connector around it that has one. The others go to `loose`.
    fn find_carriers(
        &mut self,
        connector: &Connector,
        loose: &mut Vec<VariableId>,
        at: Origin,
        variables: &[Variable],
    ) -> Result<()> {
        if let Connector::Scalar(Scalar { element, role: Role::Stream, .. }) = connector {
            loose.push(element.variable);
        }
        let start = loose.len();
        connector.children().try_for_each(|child| self.find_carriers(child, loose, at, variables))?;
        if loose.len() == start || !matches!(connector, Connector::Members(_)) || count_flows(connector) == 0 {
            return Ok(());
        }
        let carrier = connector.children().find_map(|member| match member {
            Connector::Scalar(Scalar { element, role: Role::Flow, .. }) => Some(*element),
            _ => None,
        });
        match carrier {
            Some(flow) if count_flows(connector) == 1 && variables[flow.variable.index()].ty == Type::Real => {
                self.carriers.extend(loose.drain(start..).map(|stream| (stream, flow)));
                Ok(())
            }
            _ => {
                let name = &variables[loose[start].index()].name;
                Err(Diagnostic::error(format!("the stream `{name}` needs exactly one scalar `flow Real` beside it"))
                    .at(at.span, "in this connector"))
            }
        }
    }
}

fn count_flows(connector: &Connector) -> usize {
    let mut count = 0;
    connector.for_each_scalar(&mut |scalar| count += usize::from(scalar.role == Role::Flow));
    count
}

fn count_potentials(connector: &Connector, variables: &[Variable]) -> usize {
    let is_potential = |scalar: Scalar| {
        let varies = variables[scalar.element.variable.index()].variability > Variability::Parameter;
        varies && scalar.role == Role::Potential && scalar.direction.is_none()
    };
    match connector {
        Connector::Scalar(scalar) => usize::from(is_potential(*scalar)),
        Connector::Overdetermined(node) if count_potentials(&node.members, variables) > 0 => node.residues,
        _ => connector.children().map(|child| count_potentials(child, variables)).sum(),
    }
}

fn check_balance(connector: &Connector, at: Origin, variables: &[Variable]) -> Result<()> {
    let (flows, potentials) = (count_flows(connector), count_potentials(connector, variables));
    if flows == potentials {
        return Ok(());
    }
    Err(Diagnostic::error(format!("a connector has {potentials} potential and {flows} flow variables"))
        .at(at.span, "the two numbers must be equal")
        .hint("a signal is declared `input` or `output`"))
}
