//! Follows a reference through the instance tree, and gives the value of what it reaches.

use std::rc::Rc;

use flowjump_model::{ExprKind, Type, VariableId};
use flowjump_syntax::ast::{self, Part, Restriction, Variability};
use flowjump_syntax::{Diagnostic, Name, Result, Span};

use super::Site;
use crate::diagnostics::{Cause, error, suggest};
use crate::flattener::instance::{Base, Member, Mode, Target, join};
use crate::flattener::query::Question;
use crate::flattener::{ClassId, ComponentId, Flattener};
use crate::typed::{Dim, Dims, Typed};

impl Flattener<'_> {
    pub fn resolve(&mut self, site: &mut Site, reference: &ast::Reference) -> Result<Target> {
        let first = self.first_target(site, reference)?;
        self.follow(site, first, &reference.parts, reference.span)
    }

    /// What the first identifier stands for.
    pub fn first_target(&mut self, site: &Site, reference: &ast::Reference) -> Result<Target> {
        self.first_target_if_any(site, reference)?.ok_or_else(|| {
            let others: Vec<_> = site.iterators.iter().map(|(name, _)| name.as_str()).chain(["time"]).collect();
            self.not_found(site.scope, reference.parts[0].name, reference.parts[0].span, &others)
        })
    }

    pub(super) fn first_target_if_any(&mut self, site: &Site, reference: &ast::Reference) -> Result<Option<Target>> {
        let Part { name, span, .. } = reference.parts[0];
        if let Some((_, value)) = site.iterators.iter().rfind(|(other, _)| *other == name && !reference.global) {
            return Ok(Some(Target::Value(value.clone().at(span))));
        }
        let Some(found) = self.find_value(site.scope.filter(|_| !reference.global), name)? else {
            if *name != *"time" {
                return Ok(None);
            }
            self.check_time(site, span)?;
            return Ok(Some(Target::Value(Typed::scalar(ExprKind::Time, Type::Real, span))));
        };
        if let (true, Member::Class(enumeration)) = (found.is_literal, found.member) {
            return self.select_member(Target::Class(enumeration), name, span).map(Some);
        }
        if let Member::Component(id) = found.member
            && !found.is_local
            && self.prefixes(id)?.variability != Some(Variability::Constant)
        {
            let message = format!("`{name}` belongs to another class, so it can be used only if it is a constant");
            let error = error(message, span, "used here").at(self[id].span(), "declared here");
            return Err(self.lacking(site.scope, name, error));
        }
        if let (Some(outer), Some(next)) = (found.outer, reference.parts.get(1)) {
            self.check_outer_member(outer, next)?;
        }
        self.target_of(found.member, span).map(Some)
    }

    fn target_of(&mut self, member: Member, span: Span) -> Result<Target> {
        match member {
            Member::Class(id) => Ok(Target::Class(id)),
            Member::Component(id) if self[id].condition.is_none() => Ok(Target::Component(id)),
            // An `outer` component may stand for a conditional one.
            Member::Component(id) if self[id].inner && self.is_present(id)? => Ok(Target::Component(id)),
            Member::Component(id) => {
                let message = format!("`{}` is conditional, so it can be used only in `connect`", self.path_of(id));
                let breach = error(message, span, "used here").at(self[id].span(), "declared here");
                if self.is_open(Question::Condition(id)) || !self.is_present(id)? {
                    return Err(breach);
                }
                self.tolerate(breach);
                Ok(Target::Component(id))
            }
        }
    }

    /// Applies the subscripts of the first part, whose name has given `target`, and then the other parts.
    pub(super) fn follow(&mut self, site: &mut Site, target: Target, parts: &[Part], span: Span) -> Result<Target> {
        let target = self.subscripted(site, target, &parts[0].subscripts, span)?;
        self.descend(site, target, &parts[1..], span)
    }

    fn descend(&mut self, site: &mut Site, target: Target, parts: &[Part], span: Span) -> Result<Target> {
        let Some(part) = parts.first() else { return Ok(target) };
        match self.opened(target, span)? {
            Target::Picked(inner, indices) => {
                Ok(Target::Picked(Rc::new(self.descend(site, (*inner).clone(), parts, span)?), indices))
            }
            Target::Value(records) if !records.dims.is_empty() => {
                let (rank, field) = (records.dims.len(), self.field(records, part.name, part.span)?);
                let field = self.index_value(site, field, rank, &part.subscripts, span)?;
                self.descend(site, Target::Value(field), &parts[1..], span)
            }
            target => match self.rows(&target)? {
                Some(dimension) => self.map_rows(&target, dimension, |this, row| this.descend(site, row, parts, span)),
                None => {
                    let member = self.select_member(target, part.name, part.span)?;
                    self.follow(site, member, parts, span)
                }
            },
        }
    }

    /// Turns a component into its instance, its rows or its value.
    pub fn opened(&mut self, target: Target, span: Span) -> Result<Target> {
        let Target::Component(component) = target else { return Ok(target) };
        if self[self[component].node].mode == Mode::Frame || self.form_of(component)?.base != Base::Composite {
            return self.component_value(component, span).map(Target::Value);
        }
        let (elements, dims) = (self.elements(component)?, self.dimensions_of(component)?);
        Ok(match elements.first() {
            None => Target::Value(Typed::empty(self.type_of_missing_elements(component)?, dims, span)),
            Some(&node) if dims.is_empty() => Target::Node(node),
            Some(_) => Target::Row { component, depth: 0, number: 0 },
        })
    }

    /// The first dimension of an array of instances.
    pub(super) fn rows(&mut self, target: &Target) -> Result<Option<Dim>> {
        match *target {
            Target::Row { component, depth, .. } => self.dimension(component, depth).map(Some),
            Target::Many(_, dimension) => Ok(Some(dimension)),
            _ => Ok(None),
        }
    }

    pub(super) fn row(&mut self, target: &Target, position: usize) -> Result<Target> {
        match *target {
            Target::Row { component, depth, number } => {
                let dims = self.dimensions_of(component)?;
                let (number, depth) = (number * dims[depth].size.unwrap_or(0) + position, depth + 1);
                if depth < dims.len() {
                    return Ok(Target::Row { component, depth, number });
                }
                Ok(Target::Node(self.elements(component)?[number]))
            }
            Target::Many(ref rows, _) => Ok(rows[position].clone()),
            _ => Ok(target.clone()),
        }
    }

    pub(super) fn map_rows(
        &mut self,
        target: &Target,
        dimension: Dim,
        mut map: impl FnMut(&mut Self, Target) -> Result<Target>,
    ) -> Result<Target> {
        let rows = (0..dimension.size.unwrap_or(0)).map(|position| {
            let row = self.row(target, position)?;
            map(self, row)
        });
        Ok(Target::Many(rows.collect::<Result<_>>()?, dimension))
    }

    pub fn select_member(&mut self, target: Target, name: Name, span: Span) -> Result<Target> {
        match self.opened(target, span)? {
            Target::Class(class) => {
                if let Base::Simple(ty @ Type::Enumeration(id)) = self.form(class)?.base {
                    let literals = &self.model.enumerations[id.index()].literals;
                    let Some(position) = literals.iter().position(|literal| **literal == *name) else {
                        let message = format!("the enumeration `{}` has no literal `{name}`", self[class].name);
                        let error = suggest(error(message, span, "not found"), &name, literals);
                        self.diagnostics.attribute(&error, Cause::Undeclared(name, Some(self[class].span())));
                        return Err(error);
                    };
                    return Ok(Target::Value(Typed::scalar(ExprKind::Enumeration(id, position as u32 + 1), ty, span)));
                }
                let member = self.member_of(Member::Class(class), name, span)?;
                self.target_of(member, span)
            }
            Target::Node(node) => {
                let is_bus = self.form(self[node].class)?.restriction == Restriction::ExpandableConnector;
                let is_declared = match self.member(node, name)? {
                    Some(Member::Component(id)) if is_bus => !self.is_sized_by_connections(id)?,
                    member => member.is_some(),
                };
                if is_bus && !is_declared {
                    return Ok(self.added(join(&self[node].path, &name), span));
                }
                let member = self.public_member(node, name, span)?;
                self.target_of(member, span)
            }
            Target::Added(path) => Ok(self.added(join(&path, &name), span)),
            target => match self.rows(&target)? {
                Some(dimension) => self.map_rows(&target, dimension, |this, row| this.select_member(row, name, span)),
                None => {
                    let record = self.value(target, span)?;
                    self.field(record, name, span).map(Target::Value)
                }
            },
        }
    }

    pub(super) fn added(&self, path: String, span: Span) -> Target {
        match self.bus_variables.get(&path) {
            Some(&id) => Target::Value(self.variable_value(id, span)),
            None => Target::Added(path),
        }
    }

    fn variable_value(&self, id: VariableId, span: Span) -> Typed {
        let variable = &self.model.variables[id.index()];
        Typed::new(
            ExprKind::Variable(id),
            variable.ty,
            variable.dimensions.iter().copied().map(Dim::of).collect(),
            span,
        )
    }

    /// The part of a modifier's value for one element of an array of components.
    pub fn select_element(&mut self, target: Target, position: u32, size: u32, span: Span) -> Result<Target> {
        let (position, size, target) = (position as usize, size as usize, self.opened(target, span)?);
        if self.rows(&target)?.is_some_and(|dimension| dimension.size == Some(size)) {
            return self.row(&target, position);
        }
        let value = self.value(target.clone(), span)?;
        match value.dims.first() {
            None => {
                let message = "this modifier needs `each`, for an array of components around it";
                self.tolerate(error(message, span, "taken as the value for all elements"));
                Ok(target)
            }
            Some(dimension) if dimension.size.is_none_or(|found| found == size) => {
                Ok(Target::Value(value.element(position, span)))
            }
            _ => Err(self
                .expected(&format!("an array of size {size}, with a value for each component"), &value)
                .hint("`each` before a modifier gives one value to all")),
        }
    }

    pub fn value(&mut self, target: Target, span: Span) -> Result<Typed> {
        match self.opened(target, span)? {
            Target::Value(value) => Ok(value),
            Target::Node(node) => self.record_of(node, span),
            Target::Class(class) => {
                Err(error(format!("`{}` is a class, not a value", self[class].name), span, "a value is needed"))
            }
            Target::Picked(inner, indices) => {
                let array = self.value((*inner).clone(), span)?;
                Ok(array.indexed(&indices, span))
            }
            Target::Added(_) if self.has_lost_connections => Err(self.diagnostics.poison()),
            Target::Added(path) => Err(error(format!("`{path}` is not declared"), span, "not found")
                .note("an expandable connector has the members that are declared or connected")),
            target => {
                let dimension = self.rows(&target)?.unwrap_or(Dim::UNKNOWN);
                self.grow(2 * dimension.size.unwrap_or(0), span)?;
                let rows = (0..dimension.size.unwrap_or(0)).map(|position| {
                    let row = self.row(&target, position)?;
                    self.value(row, span)
                });
                let rows = rows.collect::<Result<_>>()?;
                let mut array = self.ragged_array_of(rows, span)?;
                array.dims[0] = dimension;
                Ok(array)
            }
        }
    }

    fn component_value(&mut self, id: ComponentId, span: Span) -> Result<Typed> {
        let (ty, dims) = (self.type_of(id)?, self.dimensions_of(id)?);
        let expr = match (self[self[id].node].mode, &self[id].place) {
            (_, Some(place)) => place.clone(),
            (Mode::Model, _) => return Ok(Typed::new(ExprKind::Variable(self.variable_of(id, ty)?), ty, dims, span)),
            _ => self.constant(id, ty, span)?,
        };
        Ok(Typed::of(expr, ty, dims).at(span))
    }

    fn constant(&mut self, id: ComponentId, ty: Type, span: Span) -> Result<flowjump_model::Expr> {
        if let Some(literal) = &self[id].literal {
            return Ok(literal.clone());
        }
        if self.prefixes(id)?.variability != Some(Variability::Constant) {
            let message = format!("`{}` is no constant, so it exists only in an instance", self.path_of(id));
            return Err(error(message, span, "used here").at(self[id].span(), "declared here"));
        }
        if self.is_open(Question::Binding(id)) && !self.written_dimensions(id)?.is_empty() {
            let message = "the elements of a constant array of a package cannot read each other";
            return Err(Diagnostic::unsupported(message).at(span, "read here"));
        }
        let value = self.known_value(id, span)?;
        let literal = self.literal(&value, ty, span);
        Ok(self[id].literal.insert(literal).clone())
    }

    /// A Boolean or enumeration type as the vector of its values.
    pub(super) fn all_values(&mut self, class: ClassId, span: Span) -> Result<Typed> {
        match self.form(class)?.base {
            Base::Simple(index @ Type::Boolean) => Ok(self.indices_of(Dim { size: Some(2), index }, None, span)),
            Base::Simple(index @ Type::Enumeration(id)) => {
                let size = Some(self.model.enumerations[id.index()].literals.len());
                Ok(self.indices_of(Dim { size, index }, None, span))
            }
            _ => Err(error(format!("`{}` is neither Boolean nor an enumeration", self[class].name), span, "used here")),
        }
    }

    /// One dimension of a target, without asking for the others, which may depend on it.
    pub(super) fn size_of(&mut self, target: &Target, position: usize, span: Span) -> Result<Option<(Dim, Typed)>> {
        if let Target::Component(id) = *target {
            if position >= self.written_dimensions(id)?.len() {
                return Ok(None);
            }
            let dimension = self.dimension(id, position)?;
            if let Some(size) = dimension.size {
                return Ok(Some((dimension, Typed::integer(size, span))));
            }
            if let Some(place) = self[id].place.clone() {
                let dims = Dims::from_elem(Dim::UNKNOWN, position + 1);
                return Ok(Some((dimension, Typed::of(place, Type::Real, dims).size(position, span))));
            }
        }
        let value = self.value(target.clone(), span)?;
        Ok(value.dims.get(position).map(|&dimension| (dimension, value.size(position, span))))
    }
}
