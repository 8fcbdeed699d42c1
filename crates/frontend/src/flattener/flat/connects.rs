//! Hands the connects of the instance tree to [`crate::connections`], and answers the operators that ask about them.

use flowjump_model::execute::with_stack;
use flowjump_model::{Builtin, Equation, Origin, Type, VariableId};
use flowjump_syntax::ast::{self, Break, ForIndex, Reference};
use flowjump_syntax::{Result, Span};

use super::connectors::Connectors;
use crate::connections::{Connector, Demand, End, Resolved};
use crate::diagnostics::error;
use crate::flattener::state_machines::shapes_state_machine;
use crate::flattener::typing::{Site, graph_operator, slots};
use crate::flattener::{ComponentId, Flattener, NodeId, Purpose};
use crate::typed::Typed;

pub(super) fn shapes_connections(equation: &ast::Equation) -> bool {
    match &equation.kind {
        ast::EquationKind::Call(call) => graph_operator(call).is_some() || shapes_state_machine(call),
        kind => matches!(kind, ast::EquationKind::Connect(..)),
    }
}

impl<'a> Flattener<'a> {
    pub(super) fn connect_instance(&mut self, connectors: &mut Connectors, node: NodeId) -> Result<()> {
        self.recover_in(node, |this| this.declare_connectors(connectors, node))?;
        for scope in self.distinct_scopes(node) {
            let mut site = self.site(Some(scope), node);
            for section in &self[scope].body.equations {
                self.recover_in(node, |this| {
                    match section.items.iter().find(|item| section.initial && item.any(&shapes_connections)) {
                        Some(first) => {
                            Err(error("connections cannot be made in an initial section", first.span, "made here"))
                        }
                        None => this.connects(connectors, &mut site, node, &section.items),
                    }
                })?;
            }
        }
        Ok(())
    }

    /// Notes those connectors of an instance that are not part of another one.
    fn declare_connectors(&mut self, connectors: &mut Connectors, node: NodeId) -> Result<()> {
        let around = self[node].component.into_iter().flat_map(|id| [id].into_iter().chain(self.enclosing(id)));
        for outer in around.collect::<Vec<_>>() {
            if self.is_connector(outer)? {
                return Ok(());
            }
        }
        let added = if Some(node) == self.root { self.added_inners.clone() } else { Vec::new() };
        let declared = self.each(self[node].components().iter().chain(&added), |this, &id| {
            if !this[id].is_alias() && this.is_present(id)? && this.is_connector(id)? {
                let connector = this.connector(connectors, id, &[], &mut Self::whole_instance)?;
                this.outline_port(node, id, &connector);
                this.note_demands(connectors, id, &connector)?;
                if this.purpose == Purpose::Check && Some(node) == this.root && !this[id].protected {
                    connectors.connections.open_to_outside(&connector);
                }
                connectors.connections.declare(connector, this.origin_of(id));
            }
            Ok(())
        });
        declared.map(drop)
    }

    /// The connectors of the model itself are exempt, since nothing can connect them from outside.
    fn note_demands(&mut self, connectors: &mut Connectors, id: ComponentId, connector: &Connector) -> Result<()> {
        let (Some(annotation), Some(owner)) = (&self[id].declaration.annotation, self.enclosing(id).next()) else {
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

    /// After any error the connections may be incomplete, so they give no equations and answer no questions.
    pub(super) fn resolve_connections(&mut self, mut connectors: Connectors) -> Vec<Equation> {
        connectors.connections.demands.quantities = std::mem::take(&mut self.rules.quantities);
        connectors.connections.outputs_of_states = self.outputs_of_states();
        if self.is_partial_model() {
            connectors.connections.allow_missing_roots();
        }
        let mut resolved = connectors.connections.resolve(&mut self.model.variables, &mut self.diagnostics);
        for breach in resolved.iter_mut().flat_map(|resolved| resolved.breaches.drain(..)) {
            self.tolerate(Box::new(breach));
        }
        let added = self.model.variables.iter().enumerate().skip(self.leaves.len());
        self.bus_variables =
            added.map(|(position, variable)| (variable.name.clone(), VariableId::new(position))).collect();
        for port in &mut self.model.outline.ports {
            port.is_connected = resolved
                .iter()
                .any(|all| port.members.iter().any(|&(variable, _)| all.is_connected_from_outside(variable)));
        }
        self.has_lost_connections = resolved.is_none();
        self.connections = resolved;
        self.connections.as_mut().map(Resolved::take_equations).unwrap_or_default()
    }

    fn connects(
        &mut self,
        connectors: &mut Connectors,
        site: &mut Site,
        node: NodeId,
        written: &'a [ast::Equation],
    ) -> Result<()> {
        let shaping = written.iter().filter(|equation| equation.any(&shapes_connections));
        self.each(shaping, |this, equation| this.connect_equation(connectors, site, node, equation)).map(drop)
    }

    fn connect_equation(
        &mut self,
        connectors: &mut Connectors,
        site: &mut Site,
        node: NodeId,
        equation: &'a ast::Equation,
    ) -> Result<()> {
        use ast::EquationKind::*;
        let origin = Origin { span: equation.span, instance: self[node].instance };
        match &equation.kind {
            Connect(a, b) if self.is_broken(site, a, b) => Ok(()),
            Connect(a, b) => {
                if self.leads_nowhere(connectors, site, a, b) || self.leads_nowhere(connectors, site, b, a) {
                    return Ok(());
                }
                let first = self.end(connectors, site, a);
                let is_there = |end: &End| !matches!(end.connector, Connector::Absent);
                let (first, second) = self.both(first, |this| this.end(connectors, site, b))?;
                match [&first, &second].map(|end| end.as_ref().is_some_and(is_there)) {
                    [false, true] => self.warn_of_absent_port(node, a, origin.span),
                    [true, false] => self.warn_of_absent_port(node, b, origin.span),
                    _ => {}
                }
                if let Some((a, b)) = first.zip(second) {
                    connectors.connections.connect(a, b, origin);
                }
                Ok(())
            }
            Call(call) if shapes_state_machine(call) => self.state_machine_equation(site, call, origin),
            Call(call) => self.graph_equation(connectors, site, call, origin),
            If { branches, otherwise } => {
                let mut chosen = otherwise;
                for (condition, body) in branches {
                    let condition = self.scalar(site, condition, Type::Boolean)?.expr;
                    if self.known_number(&condition, "a condition around a connection")? != 0.0 {
                        chosen = body;
                        break;
                    }
                }
                with_stack(|| self.connects(connectors, site, node, chosen))
            }
            For(indices, body) => self.connect_loop(connectors, site, node, indices, body),
            When(_) | Equal(..) | Error(_) => {
                Err(error("connections cannot be made in a `when`", equation.span, "in this one"))
            }
        }
    }

    /// A connect to an absent component is removed (section 4.4.5), so a subscript on its other side need not be valid.
    fn leads_nowhere(
        &mut self,
        connectors: &mut Connectors,
        site: &mut Site,
        from: &Reference,
        to: &Reference,
    ) -> bool {
        from.parts.iter().any(|part| !part.subscripts.is_empty())
            && matches!(self.trial(|this| this.end(connectors, site, to)), Ok(None))
    }

    fn connect_loop(
        &mut self,
        connectors: &mut Connectors,
        site: &mut Site,
        node: NodeId,
        indices: &[ForIndex],
        body: &'a [ast::Equation],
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
            Some("uniqueRoot") => {
                let ([roots], [message]) = slots(call, ["root"], ["message"], origin.span)?;
                let message = self.graph_message(site, message)?;
                let roots = self.named_connector(connectors, site, roots)?;
                self.tolerate(error(
                    "`Connections.uniqueRoot` is an extension of the language",
                    origin.span,
                    "used here",
                ));
                connectors.connections.unique_roots(&roots, &message, origin)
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

    /// What a library wants said if its demand on the graph is not met.
    fn graph_message(&mut self, site: &mut Site, written: Option<&ast::Expr>) -> Result<String> {
        let Some(written) = written else { return Ok(String::new()) };
        let message = self.scalar(site, written, Type::String)?.expr;
        Ok(self.required(&message, "this message")?.text().map_or("", |text| text.trim()).to_owned())
    }

    /// `Connections.uniqueRootIndices`: for each node the position of its root, and then the positions that are left.
    fn root_indices(&mut self, site: &mut Site, call: &ast::Call, span: Span) -> Result<Typed> {
        let ([roots, nodes], [message]) = slots(call, ["roots", "nodes"], ["message"], span)?;
        let message = self.graph_message(site, message)?;
        let roots = self.named_connector(&mut Connectors::default(), site, roots)?;
        let nodes = self.named_connector(&mut Connectors::default(), site, nodes)?;
        let too_early =
            || error("`Connections.uniqueRootIndices` cannot decide sizes or connections", span, "used here");
        let indices = self.connections.as_ref().ok_or_else(too_early)?.root_indices(&roots, &nodes, &message, span)?;
        if indices.is_empty() {
            return Ok(Typed::zero(Type::Integer, span).filled(&[0]));
        }
        self.array_of(indices.into_iter().map(|index| Typed::integer(index + 1, span)).collect(), span)
    }

    /// `cardinality`, `inStream`, `actualStream`, and the questions about the connection graph.
    pub fn connection_operator(&mut self, site: &mut Site, name: &str, call: &ast::Call, span: Span) -> Result<Typed> {
        if self.has_lost_connections {
            return Err(self.diagnostics.poison());
        }
        let too_early = || {
            error(format!("`{name}` cannot decide sizes or connections, nor stand in a function"), span, "used here")
        };
        if name == "Connections.uniqueRootIndices" {
            return self.root_indices(site, call, span);
        }
        if name.ends_with("Stream") {
            let stream = self.expression(site, slots(call, ["v"], [], span)?.0[0])?;
            if self.is_only_sizing {
                return Ok(stream);
            }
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
