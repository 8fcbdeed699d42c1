//! Hands the connects of the instance tree to [`crate::connections`], and answers the operators that ask about them.

use flowjump_model::execute::with_stack;
use flowjump_model::{Builtin, Equation, Origin, Type, VariableId};
use flowjump_syntax::ast::{self, Break, ForIndex, Reference};
use flowjump_syntax::{Result, Span};

use super::connectors::Connectors;
use crate::connections::{Connector, Demand};
use crate::instance::{ComponentId, Flattener, NodeId, error};
use crate::typing::{Site, Typed, slots};

/// The name of the `Connections` operator that an equation calls.
pub(crate) fn graph_operator(call: &ast::Call) -> Option<&str> {
    let [package, operator] = &*call.function.parts else { return None };
    (*package.name == *"Connections" && matches!(&*operator.name, "root" | "potentialRoot" | "branch"))
        .then_some(&*operator.name)
}

pub(super) fn shapes_connections(equation: &ast::Equation) -> bool {
    match &equation.kind {
        ast::EquationKind::Call(call) => graph_operator(call).is_some(),
        kind => matches!(kind, ast::EquationKind::Connect(..)),
    }
}

impl Flattener<'_> {
    pub(super) fn connect_instance(&mut self, connectors: &mut Connectors, node: NodeId) -> Result<()> {
        let mut is_in_connector = false;
        for outer in self[node]
            .component
            .into_iter()
            .flat_map(|id| [id].into_iter().chain(self.enclosing(id)))
            .collect::<Vec<_>>()
        {
            is_in_connector |= self.is_connector(outer)?;
        }
        let added = if Some(node) == self.root { self.added_inners.clone() } else { Vec::new() };
        for &id in self[node].components().iter().chain(&added).filter(|_| !is_in_connector) {
            if !self[id].is_alias() && self.is_present(id)? && self.is_connector(id)? {
                let connector = self.connector(connectors, id, &[], &mut Self::whole_instance)?;
                self.note_demands(connectors, id, &connector)?;
                connectors.connections.declare(connector, self.origin_of(id));
            }
        }
        for scope in self.distinct_scopes(node) {
            let mut site = self.site(Some(scope), node);
            for section in &self[scope].body.equations {
                if let Some(first) = section.items.iter().find(|item| section.initial && item.any(&shapes_connections))
                {
                    return Err(error("connections cannot be made in an initial section", first.span, "made here"));
                }
                self.connects(connectors, &mut site, node, &section.items)?;
            }
        }
        Ok(())
    }

    /// The connectors of the model itself are exempt, since nothing can connect them from outside.
    fn note_demands(&mut self, connectors: &mut Connectors, id: ComponentId, connector: &Connector) -> Result<()> {
        let (Some(annotation), Some(owner)) = (&self[id].declaration.connection_annotation, self.enclosing(id).next())
        else {
            return Ok(());
        };
        for entry in annotation.arguments()? {
            let at_most_once = *entry.name == *"mayOnlyConnectOnce";
            if let Some(ast::ExprKind::String(reason)) = entry.value().map(|value| &value.kind)
                && (at_most_once || *entry.name == *"mustBeConnected")
            {
                let (name, spans) = (self.path_of(id), [self[owner].span(), self[id].span()]);
                let demand = Demand { connector: connector.clone(), at_most_once, name, reason: reason.clone(), spans };
                connectors.connections.demands.annotated.push(demand);
            }
        }
        Ok(())
    }

    pub(super) fn resolve_connections(&mut self, mut connectors: Connectors) -> Result<Vec<Equation>> {
        connectors.connections.demands.quantities = std::mem::take(&mut self.rules.quantities);
        let mut resolved = connectors.connections.resolve(&mut self.model.variables)?;
        let added = self.model.variables.iter().enumerate().skip(self.leaves.len());
        self.bus_variables =
            added.map(|(position, variable)| (variable.name.clone(), VariableId::new(position))).collect();
        let equations = resolved.take_equations();
        self.connections = Some(resolved);
        Ok(equations)
    }

    fn connects(
        &mut self,
        connectors: &mut Connectors,
        site: &mut Site,
        node: NodeId,
        written: &[ast::Equation],
    ) -> Result<()> {
        use ast::EquationKind::*;
        for equation in written.iter().filter(|equation| equation.any(&shapes_connections)) {
            let origin = Origin { span: equation.span, instance: self[node].instance };
            match &equation.kind {
                Connect(a, b) if self.is_broken(site, a, b) => {}
                Connect(a, b) => {
                    if let (Some(a), Some(b)) = (self.end(connectors, site, a)?, self.end(connectors, site, b)?) {
                        connectors.connections.connect(a, b, origin);
                    }
                }
                Call(call) => self.graph_equation(connectors, site, call, origin)?,
                If { branches, otherwise } => {
                    let mut chosen = otherwise;
                    for (condition, body) in branches {
                        let condition = self.scalar(site, condition, Type::Boolean)?.expr;
                        if self.known_number(&condition, "a condition around a connection")? != 0.0 {
                            chosen = body;
                            break;
                        }
                    }
                    with_stack(|| self.connects(connectors, site, node, chosen))?;
                }
                For(indices, body) => self.connect_loop(connectors, site, node, indices, body)?,
                When(_) | Equal(..) => {
                    return Err(error("connections cannot be made in a `when`", equation.span, "in this one"));
                }
            }
        }
        Ok(())
    }

    fn connect_loop(
        &mut self,
        connectors: &mut Connectors,
        site: &mut Site,
        node: NodeId,
        indices: &[ForIndex],
        body: &[ast::Equation],
    ) -> Result<()> {
        let Some((index, inner)) = indices.split_first() else { return self.connects(connectors, site, node, body) };
        let range = self.equation_range(site, index, body)?;
        self.items(&range)?.into_iter().try_for_each(|item| {
            site.with_item(index, item, |site| with_stack(|| self.connect_loop(connectors, site, node, inner, body)))
        })
    }

    /// Whether an `extends` clause leaves out this connect, or a component that it names (section 7.4).
    fn is_broken(&self, site: &Site, a: &Reference, b: &Reference) -> bool {
        site.scope.iter().flat_map(|&scope| self.breaks(scope)).any(|removed| match removed {
            Break::Element(name, _) => [a, b].iter().any(|end| end.parts[0].name == *name),
            Break::Connect(c, d) => self.is_same_connection([a, b], [c, d]),
        })
    }

    fn graph_equation(
        &mut self,
        connectors: &mut Connectors,
        site: &mut Site,
        call: &ast::Call,
        origin: Origin,
    ) -> Result<()> {
        match graph_operator(call) {
            Some("branch") => {
                let ([a, b], []) = slots(call, ["A", "B"], [], origin.span)?;
                let (a, b) = (self.named_connector(connectors, site, a)?, self.named_connector(connectors, site, b)?);
                connectors.connections.branch(&a, &b, origin)
            }
            Some("root") => {
                let node = self.named_connector(connectors, site, slots(call, ["A"], [], origin.span)?.0[0])?;
                connectors.connections.root(&node, origin)
            }
            _ => {
                let ([node], [priority]) = slots(call, ["A"], ["priority"], origin.span)?;
                let priority = priority.map(|priority| self.scalar(site, priority, Type::Integer)).transpose()?;
                let priority = priority.map_or(Ok(0.0), |priority| self.known_number(&priority.expr, "a priority"))?;
                let node = self.named_connector(connectors, site, node)?;
                connectors.connections.potential_root(&node, priority as i64, origin)
            }
        }
    }

    /// `cardinality`, `inStream`, `actualStream`, and the questions about the connection graph.
    pub fn connection_operator(&mut self, site: &mut Site, name: &str, call: &ast::Call, span: Span) -> Result<Typed> {
        let too_early = || {
            error(format!("`{name}` cannot decide sizes or connections, nor stand in a function"), span, "used here")
        };
        if name.ends_with("Stream") {
            let stream = self.expression(site, slots(call, ["v"], [], span)?.0[0])?;
            let resolved = self.connections.as_ref().filter(|_| !site.in_function).ok_or_else(too_early)?;
            if name == "inStream" {
                return Ok(Typed::of(resolved.in_stream(&stream.expr)?, stream.ty, stream.dims));
            }
            let actual = resolved.actual_stream(&stream.expr)?;
            // A flow at rest is rounding noise about zero, so an event that `smooth` makes needless would chatter.
            if site.in_smooth {
                return Ok(Typed::builtin(Builtin::NoEvent, [actual], stream.ty, stream.dims, span));
            }
            return Ok(Typed::of(actual, stream.ty, stream.dims));
        }
        let ([argument], []) = slots(call, [if name == "cardinality" { "c" } else { "A" }], [], span)?;
        if site.in_function {
            return Err(too_early());
        }
        let connector = self.named_connector(&mut Connectors::default(), site, argument)?;
        let resolved = self.connections.as_ref().ok_or_else(too_early)?;
        match name {
            "cardinality"
                if matches!(connector, Connector::Array(_) | Connector::Bus(_) | Connector::BusMember(..)) =>
            {
                Err(error(
                    "`cardinality` needs a single connector that is not expandable",
                    argument.span,
                    "this is none",
                ))
            }
            "cardinality" => Ok(Typed::integer(resolved.cardinality(&connector) as usize, span)),
            "Connections.isRoot" => Ok(Typed::boolean(resolved.is_root(&connector, span)?, span)),
            _ => Ok(Typed::boolean(resolved.rooted(&connector, span)?, span)),
        }
    }

    fn named_connector(
        &mut self,
        connectors: &mut Connectors,
        site: &mut Site,
        written: &ast::Expr,
    ) -> Result<Connector> {
        let end =
            if let ast::ExprKind::Reference(name) = &written.kind { self.end(connectors, site, name)? } else { None };
        end.map(|end| end.connector)
            .ok_or_else(|| error("expected a connector that is present", written.span, "this is none"))
    }
}
