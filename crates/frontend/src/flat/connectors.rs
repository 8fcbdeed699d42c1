//! Describes the connectors and connects of the instance tree to [`crate::connections`].

use flowjump_model::execute::with_stack;
use flowjump_model::{Equation, Origin, Type, VariableId};
use flowjump_syntax::ast::{self, Break, Causality, Connection, ForIndex, Part, Reference, Restriction};
use flowjump_syntax::{Result, Span};
use rustc_hash::FxHashMap;

use crate::connections::{
    BusId, Connections, Connector, Demand, Direction, End, Leaf, Overdetermined, RecordFlow, Role, Selection, Side,
    Step,
};
use crate::instance::{Base, ClassId, ComponentId, Flattener, Member, NodeId, error};
use crate::typing::{Dim, Site, Target, Typed, slots};

#[derive(Default)]
pub(super) struct Connectors {
    connections: Connections,
    buses: FxHashMap<NodeId, BusId>,
}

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

    fn is_connector(&mut self, id: ComponentId) -> Result<bool> {
        Ok(self.form_of(id)?.restriction.is_connector())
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
            let expr = if name == "inStream" {
                resolved.in_stream(&stream.expr)
            } else {
                resolved.actual_stream(&stream.expr)
            };
            return Ok(Typed::of(expr?, stream.ty, stream.dims));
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

    /// `None` if a conditional component on the way is absent.
    fn end(&mut self, connectors: &mut Connectors, site: &mut Site, name: &Reference) -> Result<Option<End>> {
        let Part { name: first, span, .. } = name.parts[0];
        let found = self.first_of(site.scope.filter(|_| !name.global), first, span)?;
        let (Member::Component(id), true, Some(scope)) = (found.member, found.is_local, site.scope) else {
            return Err(error(
                format!("`{name}` is no connector of this class or of its components"),
                name.span,
                "used here",
            ));
        };
        let declared = self.member(self[scope].node, first)?;
        if let Some(Member::Component(outer)) = declared
            && !self.is_present(outer)?
        {
            return Ok(None);
        }
        let is_own = self.is_connector(id)? && declared == Some(found.member);
        let connector = self.follow_connector(connectors, site, id, &name.parts, Reach::Component)?;
        let side = if is_own { Side::Outside } else { Side::Inside };
        Ok(is_whole(&connector).then_some(End { connector, side, protected: self[id].protected }))
    }

    fn follow_connector(
        &mut self,
        connectors: &mut Connectors,
        site: &mut Site,
        id: ComponentId,
        parts: &[Part],
        reach: Reach,
    ) -> Result<Connector> {
        if !self.is_present(id)? {
            return Ok(Connector::Absent);
        }
        let (part, rest) = (&parts[0], &parts[1..]);
        let reach = match reach {
            _ if self.is_connector(id)? => Reach::Anything,
            Reach::Component if !rest.is_empty() => Reach::Connector,
            Reach::Anything => reach,
            _ => {
                return Err(error(format!("`{}` is no connector", self.path_of(id)), part.span, "used here")
                    .note("a connection joins connectors of a class and of its direct components"));
            }
        };
        let dims = self.dimensions_of(id)?;
        let selections = self.selections(site, &dims, &part.subscripts)?;
        let Some(next) = rest.first() else {
            let connector = self.connector(connectors, id, &selections, &mut Self::whole_instance);
            return connector
                .map_err(|error| if error.labels.is_empty() { error.at(part.span, "used here") } else { error });
        };
        if self.form_of(id)?.base != Base::Composite {
            return Err(error(
                format!("`{}` has no element `{}`", self.path_of(id), next.name),
                next.span,
                "not found",
            ));
        }
        let connector = self.connector(connectors, id, &selections, &mut |this, connectors, node| {
            if this.is_bus(node)?
                && let Connector::Bus(bus) = this.whole_instance(connectors, node)?
            {
                return Ok(Connector::BusMember(bus, this.bus_path(site, rest)?));
            }
            match this.public_member(node, next.name, next.span)? {
                Member::Component(member) => this.follow_connector(connectors, site, member, rest, reach),
                Member::Class(_) => {
                    Err(error(format!("`{}` is a class, not a connector", next.name), next.span, "used here"))
                }
            }
        });
        connector.map_err(|error| if error.labels.is_empty() { error.at(part.span, "used here") } else { error })
    }

    fn bus_path(&mut self, site: &mut Site, parts: &[Part]) -> Result<Vec<Step>> {
        let mut path = Vec::new();
        for part in parts {
            path.push(Step::Name(part.name.shared()));
            if !part.subscripts.is_empty() {
                let dims = vec![Dim::UNKNOWN; part.subscripts.len()];
                path.push(Step::Subscripts(self.selections(site, &dims, &part.subscripts)?));
            }
        }
        Ok(path)
    }

    fn selections(&mut self, site: &mut Site, dims: &[Dim], written: &[ast::Subscript]) -> Result<Vec<Selection>> {
        let indices = self.indices(site, dims, None, written)?;
        let selection = |index: Option<Typed>| {
            let Some(index) = index else { return Ok(Selection::All) };
            let chosen = self.required(&index.expr, "a subscript of a connector")?;
            let numbers = chosen.elements().iter().filter_map(|number| Some(number.number()? as usize));
            Ok(chosen
                .number()
                .map_or_else(|| Selection::Many(numbers.collect()), |number| Selection::One(number as usize)))
        };
        indices.into_iter().map(selection).collect()
    }

    /// The chosen elements of a component. `part` gives the connector for each instance among them.
    fn connector(
        &mut self,
        connectors: &mut Connectors,
        id: ComponentId,
        selections: &[Selection],
        part: &mut dyn FnMut(&mut Self, &mut Connectors, NodeId) -> Result<Connector>,
    ) -> Result<Connector> {
        let (form, shape) = (self.form_of(id)?, self.shape_of(id)?);
        let chosen = shape.iter().enumerate().map(|(position, &size)| match selections.get(position) {
            Some(Selection::One(_)) => 1,
            Some(Selection::Many(indices)) => indices.len(),
            _ => size,
        });
        self.grow(chosen.fold(2, usize::saturating_mul), self[id].span())?;
        let Base::Simple(ty) = form.base else {
            let elements = self.elements(id)?;
            return Connector::choose(&shape, selections, &mut |offset| {
                with_stack(|| part(self, connectors, elements[offset]))
            });
        };
        let prefixes = self.prefixes(id)?;
        let role = match prefixes.connection {
            Some(Connection::Flow) => Role::Flow,
            Some(Connection::Stream) => Role::Stream,
            None => Role::Potential,
        };
        let direction = prefixes
            .causality
            .map(|causality| if causality == Causality::Input { Direction::Input } else { Direction::Output });
        let members =
            Connector::variable(Leaf { variable: self.variable_of(id, ty)?, role, direction }, &shape, selections)?;
        if !selections.is_empty() {
            return Ok(members);
        }
        let class = self.class_of(id)?;
        self.with_constraint(class, Target::Component(id), members, self[id].span())
    }

    fn is_bus(&mut self, node: NodeId) -> Result<bool> {
        Ok(self.form(self[node].class)?.restriction == Restriction::ExpandableConnector)
    }

    fn whole_instance(&mut self, connectors: &mut Connectors, node: NodeId) -> Result<Connector> {
        if let Some(&bus) = connectors.buses.get(&node) {
            return Ok(Connector::Bus(bus));
        }
        let mut members = Vec::new();
        for &id in self.components_of(node)?.iter() {
            if !self[id].is_alias() && self.is_present(id)? {
                members
                    .push((self[id].name().shared(), self.connector(connectors, id, &[], &mut Self::whole_instance)?));
            }
        }
        let Some(id) = self[node].component else { return Ok(Connector::Members(members)) };
        let (class, span) = (self[node].class, self[id].span());
        if self.is_bus(node)? {
            let bus = connectors.connections.add_bus(self[node].path.to_string(), self.origin_of(id), members);
            connectors.buses.insert(node, bus);
            return Ok(Connector::Bus(bus));
        }
        let (members, target) = (Connector::Members(members), self.form(class)?.target);
        if self[node].prefixes.connection != Some(Connection::Flow)
            || self.form(target)?.restriction != Restriction::OperatorRecord
        {
            return self.with_constraint(class, Target::Node(node), members, span);
        }
        let value = self.record_of(node, span)?;
        let mut operator = |name: &str, operands| {
            let lacking =
                || error(format!("an operator record that is a flow needs the operator {name}"), span, "declared here");
            self.operator_function(&value, name, operands)?.ok_or_else(lacking)
        };
        let (zero, add, negate) = (operator("'0'", 0)?, operator("'+'", 2)?, operator("'-'", 1)?);
        Ok(Connector::RecordFlow(Box::new(RecordFlow { value: value.expr, zero, add, negate, members })))
    }

    /// Marks a part of a connector as overdetermined, if its class has an `equalityConstraint`.
    fn with_constraint(&mut self, class: ClassId, target: Target, members: Connector, span: Span) -> Result<Connector> {
        let Some(function) = self.local_class(class, "equalityConstraint")? else { return Ok(members) };
        let (value, constraint) = (self.value(target, span)?, self.function_id(function, span)?);
        let signature = self.functions.signatures[constraint.index()].clone();
        let residues = match (&signature.inputs[..], &signature.outputs[..]) {
            ([_, _], [residue]) if residue.ty == Type::Real && residue.dims.len() == 1 => residue.dims[0].size,
            _ => None,
        };
        let Some(residues) = residues else {
            let message = "an `equalityConstraint` takes two values, and gives a Real vector of a constant size";
            return Err(error(message, self[function].span(), "defined here"));
        };
        Ok(overdetermined(value, signature.inputs[0].dims.len(), members, &|value, members| {
            Connector::Overdetermined(Box::new(Overdetermined { value: value.expr, constraint, residues, members }))
        }))
    }
}

/// What the next part of a connector's name may be.
#[derive(Clone, Copy)]
enum Reach {
    Component,
    Connector,
    Anything,
}

/// Applies `mark` to each part of an array that has so many dimensions.
fn overdetermined(
    value: Typed,
    rank: usize,
    members: Connector,
    mark: &dyn Fn(Typed, Connector) -> Connector,
) -> Connector {
    match members {
        Connector::Array(rows) if value.dims.len() > rank => {
            let row = |(position, row)| overdetermined(value.element(position, value.span()), rank, row, mark);
            Connector::Array(rows.into_iter().enumerate().map(row).collect())
        }
        _ => mark(value, members),
    }
}

fn is_whole(connector: &Connector) -> bool {
    match connector {
        Connector::Absent => false,
        Connector::Array(elements) => elements.iter().all(is_whole),
        _ => true,
    }
}
