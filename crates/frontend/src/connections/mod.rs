//! From `connect` equations to ordinary ones (specification, chapters 9 and 15).
//!
//! Works on [`Connector`] trees whose leaves are flat variables, and knows nothing of classes. Equations come in the
//! order of the connects that cause them, so they are the same in every run.

mod buses;
mod connector;
mod declaration;
mod demands;
mod graph;
mod partition;
mod sets;
mod streams;

use flowjump_model::{Equation, Expr, Origin, Variable, VariableId};
use flowjump_syntax::{Diagnostic, Result, Span};
use rustc_hash::{FxHashMap, FxHashSet};

pub use buses::{BusId, Step};
pub(crate) use connector::subscripted;
pub use connector::{Connector, Direction, End, Leaf, Overdetermined, RecordFlow, Role, Selection, Side};

pub use demands::Demand;

use buses::Buses;
use connector::Element;
use declaration::Declared;
use demands::Demands;
use graph::{Forest, Graph};
use sets::{Port, Sets};
use streams::Streams;

struct Connect {
    ends: [End; 2],
    origin: Origin,
}

impl Connect {
    fn names(&self, (element, side): Port) -> bool {
        let mut is_named = false;
        for end in self.ends.iter().filter(|end| end.side == side) {
            end.connector.for_each_scalar(&mut |scalar| is_named |= scalar.element == element);
        }
        is_named
    }
}

/// The connectors and connects of a model, as they are collected.
#[derive(Default)]
pub struct Connections {
    declared: Vec<(Connector, Origin)>,
    connects: Vec<Connect>,
    buses: Buses,
    graph: Graph,
    pub(crate) demands: Demands,
}

impl Connections {
    /// Notes a connector that is not part of another one.
    pub fn declare(&mut self, connector: Connector, origin: Origin) {
        self.declared.push((connector, origin));
    }

    /// Notes an expandable connector and the members that its class declares.
    pub fn add_bus(&mut self, path: String, origin: Origin, members: connector::Members) -> BusId {
        self.buses.add(path, origin, members)
    }

    pub fn connect(&mut self, a: End, b: End, origin: Origin) {
        self.connects.push(Connect { ends: [a, b], origin });
    }

    pub fn root(&mut self, node: &Connector, origin: Origin) -> Result<()> {
        if !node.is_empty_node() {
            self.graph.add_root(graph::node_of(node, origin.span)?, None, origin.span);
        }
        Ok(())
    }

    pub fn potential_root(&mut self, node: &Connector, priority: i64, origin: Origin) -> Result<()> {
        if priority < 0 {
            let message = format!("the priority of a potential root is {priority}");
            return Err(Diagnostic::error(message).at(origin.span, "must be 0 or more"));
        }
        if !node.is_empty_node() {
            self.graph.add_root(graph::node_of(node, origin.span)?, Some(priority), origin.span);
        }
        Ok(())
    }

    pub fn branch(&mut self, a: &Connector, b: &Connector, origin: Origin) -> Result<()> {
        if !(a.is_empty_node() && b.is_empty_node()) {
            self.graph.add_branch(graph::node_of(a, origin.span)?, graph::node_of(b, origin.span)?, origin.span);
        }
        Ok(())
    }

    /// Makes the equations. The undeclared members of expandable connectors are added to `variables`.
    pub fn resolve(mut self, variables: &mut Vec<Variable>) -> Result<Resolved> {
        let buses = self.buses.elaborate(&mut self.connects, variables)?;
        let mut sets = Sets::new(variables, &buses);
        let mut uses = FxHashMap::default();
        for connect in &self.connects {
            sets.connect(connect)?;
            for end in &connect.ends {
                end.connector.for_each_scalar(&mut |scalar| *uses.entry(scalar.element).or_insert(0) += 1);
            }
        }
        let mut declared = Declared::default();
        for (connector, origin) in &self.declared {
            declared.add(connector, *origin, &[Side::Inside], variables)?;
        }
        for (member, origin) in buses.present_members() {
            declared.add(member, origin, &[Side::Inside, Side::Outside], variables)?;
        }
        let span_of = |port: Port| {
            self.connects.iter().find(|connect| connect.names(port)).map_or(Span::NONE, |connect| connect.origin.span)
        };
        self.demands.check(&sets.connected(), variables, &span_of)?;
        let forest = self.graph.span(sets.optional_edges(), variables)?;
        let (mut equations, stream_sets) = sets.finish(&declared, &forest)?;
        let streams = Streams::new(stream_sets, &declared, variables);
        streams.outside_equations(&mut equations)?;
        equations.extend(buses.absent_equations(variables));
        Ok(Resolved { equations, uses, absent: buses.absent_variables(variables), forest, streams })
    }
}

/// The connection equations, and the answers to the operators that ask about connections.
pub struct Resolved {
    equations: Vec<Equation>,
    /// How often each element is part of an argument of `connect`.
    uses: FxHashMap<Element, u32>,
    absent: FxHashSet<VariableId>,
    forest: Forest,
    streams: Streams,
}

impl Resolved {
    pub fn take_equations(&mut self) -> Vec<Equation> {
        std::mem::take(&mut self.equations)
    }

    /// Whether this is a declared member of an expandable connector that no connect uses.
    pub fn is_absent(&self, variable: VariableId) -> bool {
        self.absent.contains(&variable)
    }

    pub fn is_connected(&self, variable: VariableId) -> bool {
        self.uses.contains_key(&Element { variable, offset: 0 })
    }

    pub fn cardinality(&self, connector: &Connector) -> i64 {
        let mut least = None;
        connector.for_each_scalar(&mut |scalar| {
            let uses = self.uses.get(&scalar.element).copied().unwrap_or(0);
            least = Some(least.map_or(uses, |least: u32| least.min(uses)));
        });
        least.unwrap_or(0).into()
    }

    pub fn is_root(&self, node: &Connector, span: Span) -> Result<bool> {
        Ok(!node.is_empty_node() && self.forest.is_root(graph::node_of(node, span)?))
    }

    pub fn rooted(&self, node: &Connector, span: Span) -> Result<bool> {
        self.forest.rooted(graph::node_of(node, span)?, span)
    }

    pub fn in_stream(&self, argument: &Expr) -> Result<Expr> {
        self.streams.in_stream(argument)
    }

    pub fn actual_stream(&self, argument: &Expr) -> Result<Expr> {
        self.streams.actual_stream(argument)
    }
}
