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

pub(crate) use connector::subscripted;
pub use connector::{BusId, Connector, Direction, End, Leaf, Overdetermined, RecordFlow, Role, Selection, Side, Step};

pub use demands::Demand;

use buses::Buses;
use connector::Element;
use declaration::Declared;
use demands::Demands;
use graph::{Forest, Graph};
use sets::{Port, Sets};
use streams::Streams;

use crate::diagnostics::{Cause, Diagnostics};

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
    /// Several of these may be the sources of one signal, since a state machine merges them.
    pub outputs_of_states: FxHashSet<VariableId>,
}

impl Connections {
    /// Notes a connector that is not part of another one.
    pub fn declare(&mut self, connector: Connector, origin: Origin) {
        self.declared.push((connector, origin));
    }

    pub fn allow_missing_roots(&mut self) {
        self.graph.may_lack_roots = true;
    }

    /// Notes a connector of a class that is checked by itself. What its user connects there would bring a root.
    pub fn open_to_outside(&mut self, connector: &Connector) {
        match connector {
            Connector::Array(elements) => elements.iter().for_each(|element| self.open_to_outside(element)),
            Connector::Members(members) => members.iter().for_each(|(_, member)| self.open_to_outside(member)),
            Connector::Overdetermined(record) => {
                let mut size = 0_usize;
                record.members.for_each_scalar(&mut |_| size += 1);
                self.graph.ports.extend(connector.first().map(|node| (node, size.saturating_sub(record.residues))));
            }
            _ => {}
        }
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

    pub fn unique_roots(&mut self, nodes: &Connector, message: &str, origin: Origin) -> Result<()> {
        for node in graph::nodes_of(nodes, origin.span)? {
            self.graph.add_unique_root(node, message, origin.span);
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

    /// Makes the equations. The undeclared members of expandable connectors and the sums of large stream sets are added to
    /// `variables`. Gives nothing if there are errors, be they from here or from before.
    pub fn resolve(mut self, variables: &mut Vec<Variable>, diagnostics: &mut Diagnostics) -> Option<Resolved> {
        let buses = self.buses.elaborate(&mut self.connects, variables, diagnostics).unwrap_or_else(|error| {
            diagnostics.report(error);
            self.connects.retain(|connect| !connect.ends.iter().any(|end| end.connector.holds_bus()));
            Buses::default()
        });
        let mut sets = Sets::new(variables, &buses, &self.outputs_of_states);
        let (mut uses, mut wired) = (FxHashMap::default(), FxHashSet::default());
        for connect in &self.connects {
            if let Err(error) = sets.connect(connect) {
                diagnostics.report(error);
            }
            for end in &connect.ends {
                end.connector.for_each_scalar(&mut |scalar| {
                    *uses.entry(scalar.element).or_insert(0) += 1;
                    wired.extend((end.side == Side::Inside).then_some(scalar.element.variable));
                });
            }
        }
        let mut declared = Declared::default();
        let ordinary = self.declared.iter().map(|(connector, origin)| (connector, *origin, &[Side::Inside][..]));
        let members =
            buses.present_members().map(|(member, origin)| (member, origin, &[Side::Inside, Side::Outside][..]));
        for (connector, origin, sides) in ordinary.chain(members) {
            if let Err(error) = declared.add(connector, origin, sides, variables) {
                // The mistake is in the connector's class, for which the declaration of its first variable stands.
                let first = connector.first().map(|element| variables[element.variable.index()].origin.span);
                diagnostics.report_as(Cause::Text(first.unwrap_or(origin.span)), error);
            }
        }
        let span_of = |port: Port| {
            self.connects.iter().find(|connect| connect.names(port)).map_or(Span::NONE, |connect| connect.origin.span)
        };
        let connected = sets.connected();
        let mut breaches = std::mem::take(&mut declared.unbalanced);
        breaches.extend(self.demands.check_quantities(&connected, variables, &span_of));
        if diagnostics.has_errors() {
            // The other checks are of what is missing, and an error may have cost the model a connect.
            sets.check_sources(diagnostics);
            return None;
        }
        self.demands.check_annotated(&connected, variables, diagnostics);
        let forest = self.graph.span(sets.optional_edges(), variables);
        let finished = forest.and_then(|forest| Ok((sets.finish(&declared, &forest, diagnostics)?, forest)));
        let resolved = finished.and_then(|((mut equations, stream_sets), forest)| {
            let mut streams = Streams::new(stream_sets, &declared, variables);
            streams.name_sums(variables, &mut equations)?;
            streams.outside_equations(&mut equations)?;
            equations.extend(buses.absent_equations(variables));
            Ok(Resolved {
                equations,
                uses,
                wired,
                absent: buses.absent_variables(variables),
                forest,
                streams,
                breaches,
            })
        });
        resolved.map_err(|error| diagnostics.report(error)).ok()
    }
}

/// The connection equations, and the answers to the operators that ask about connections.
pub struct Resolved {
    equations: Vec<Equation>,
    /// How often each element is part of an argument of `connect`.
    uses: FxHashMap<Element, u32>,
    /// The variables that a connect names from outside their component.
    wired: FxHashSet<VariableId>,
    absent: FxHashSet<VariableId>,
    forest: Forest,
    streams: Streams,
    /// What the specification forbids, though the equations are clear.
    pub breaches: Vec<Diagnostic>,
}

impl Resolved {
    pub fn supplied(&self) -> usize {
        self.forest.supplied
    }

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

    pub fn is_connected_from_outside(&self, variable: VariableId) -> bool {
        self.wired.contains(&variable)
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

    /// Positions among `roots`: that of the root of each of `nodes`, and then the others.
    pub fn root_indices(&self, roots: &Connector, nodes: &Connector, message: &str, span: Span) -> Result<Vec<usize>> {
        let roots = graph::nodes_of(roots, span)?;
        let mut indices = Vec::new();
        for node in graph::nodes_of(nodes, span)? {
            let index = roots.iter().position(|&root| Some(root) == self.forest.root_of(node));
            let unfit = || {
                Diagnostic::error("each of these nodes needs a root of its own").at(span, "asked here").note(message)
            };
            indices.push(index.filter(|index| !indices.contains(index)).ok_or_else(unfit)?);
        }
        let others = Vec::from_iter((0..roots.len()).filter(|index| !indices.contains(index)));
        Ok([indices, others].concat())
    }

    pub fn in_stream(&self, argument: &Expr) -> Result<Expr> {
        self.streams.in_stream(argument)
    }

    pub fn actual_stream(&self, argument: &Expr) -> Result<Expr> {
        self.streams.actual_stream(argument)
    }
}
