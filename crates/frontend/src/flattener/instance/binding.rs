//! The values that modifiers and the user's settings give to components and their attributes.

use flowjump_model::{Builtin, STATE_SELECT, Type};
use flowjump_syntax::ast::{self, ArgumentKind};
use flowjump_syntax::{Diagnostic, Name, Result, Span};
use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;

use super::member::check_single_value;
use super::{Mode, Modifier, Step, Target};
use crate::diagnostics::{error, suggest};
use crate::flattener::query::Question;
use crate::flattener::{ComponentId, Flattener, NodeId};
use crate::typed::{Dim, Dims, Typed};

/// The user's settings by the name of the variable or attribute.
#[derive(Default)]
pub(crate) struct Overrides<'a>(IndexMap<String, Vec<Override<'a>>, FxBuildHasher>);

struct Override<'a> {
    /// Counted from one; empty for the whole variable.
    subscripts: Vec<usize>,
    value: &'a ast::Expr,
    is_used: bool,
}

/// The strongest modifier of an attribute.
pub(crate) struct Attribute<'a> {
    pub name: Name,
    pub modifier: Modifier<'a>,
    pub is_of_type: bool,
}

impl<'a> Overrides<'a> {
    pub fn add(&mut self, name: &str, value: &'a ast::Expr) {
        let name = name.replace(", ", ",");
        let split = |suffix: &str| {
            let (variable, subscripts) = name.strip_suffix(suffix)?.strip_suffix(']')?.rsplit_once('[')?;
            let subscripts = subscripts.split(',').map(|text| text.parse().ok()).collect::<Option<_>>()?;
            Some((format!("{variable}{suffix}"), subscripts))
        };
        let (name, subscripts) = split("").or_else(|| split(".start")).unwrap_or((name.clone(), Vec::new()));
        self.0.entry(name).or_default().push(Override { subscripts, value, is_used: false });
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn unused(&self) -> impl Iterator<Item = &str> {
        self.0.iter().filter(|(_, values)| values.iter().any(|value| !value.is_used)).map(|(name, _)| name.as_str())
    }
}

pub(crate) fn attribute_names(ty: Type) -> &'static [&'static str] {
    match ty {
        Type::Real => {
            &["start", "fixed", "min", "max", "quantity", "unit", "displayUnit", "nominal", "unbounded", "stateSelect"]
        }
        Type::Integer | Type::Enumeration(_) => &["start", "fixed", "min", "max", "quantity"],
        Type::Boolean | Type::String => &["start", "fixed", "quantity"],
        _ => &[],
    }
}

impl<'a> Flattener<'a> {
    /// The value of a modifier, as it is for a component of the instance `user`.
    fn value_of_modifier(&mut self, modifier: &Modifier<'a>, user: NodeId) -> Result<Option<Typed>> {
        let Some(value) = modifier.value.filter(|value| !matches!(value.kind, ast::ExprKind::Break)) else {
            return Ok(None);
        };
        let mut site = self.site(modifier.scope, user);
        if modifier.steps.is_empty() {
            return self.expression(&mut site, value).map(Some);
        }
        if self[user].mode == Mode::Frame && !modifier.is_projected() {
            let message = "in a function, the elements of an array of records cannot be modified differently";
            return Err(Diagnostic::unsupported(message).at(value.span, "this modifier lacks `each`"));
        }
        if let [Step::Field(name)] = modifier.steps[..]
            && let Some(literal) = self.literal_field(&mut site, value, name)?
        {
            return self.expression(&mut site, literal).map(Some);
        }
        let key = modifier.scope.map(|scope| (std::ptr::from_ref(value), scope));
        let mut target = match (key.and_then(|key| self.shared_values.get(&key)), &value.kind) {
            (Some(shared), _) => shared.clone(),
            (None, ast::ExprKind::Reference(reference)) => self.resolve(&mut site, reference)?,
            (None, _) => Target::Value(self.expression(&mut site, value)?),
        };
        self.shared_values.extend(key.filter(|_| !self.is_only_sizing).map(|key| (key, target.clone())));
        for &step in &modifier.steps {
            target = match step {
                Step::Field(name) => self.select_member(target, name, value.span)?,
                Step::Element { position, size } => self.select_element(target, position, size, value.span)?,
            };
        }
        self.value(target, value.span).map(Some)
    }

    /// The value that the declaration or a modifier gives, before it is checked against the component's type.
    fn unchecked_binding(&mut self, id: ComponentId) -> Result<Option<Typed>> {
        if let Some(binding) = &self[id].binding {
            return Ok(binding.as_deref().cloned());
        }
        let binding = self.ask(Question::Binding(id), |this| {
            let written = this.written_binding(id)?;
            this.overridden(id, "", written)
        })?;
        self[id].binding = Some(binding.clone().map(Box::new));
        Ok(binding)
    }

    fn written_binding(&mut self, id: ComponentId) -> Result<Option<Typed>> {
        let mut modifiers = self[id].modifiers.iter().filter(|modifier| modifier.value.is_some());
        let Some(strongest) = modifiers.next().cloned() else { return Ok(None) };
        let declared = modifiers.find(|modifier| strongest.is_projected() && !modifier.is_projected()).cloned();
        let value = self.value_of_modifier(&strongest, self[id].node)?;
        match (&value, declared) {
            (Some(part), Some(declared)) if self.is_outgrown(id, part)? => {
                let message =
                    format!("the record's value no longer fits `{}`, as other fields are modified", self.path_of(id));
                self.tolerate(error(message, part.span(), "so the field gets its default in place of this"));
                self.value_of_modifier(&declared, self[id].node)
            }
            _ => Ok(value),
        }
    }

    /// Whether a field has another size than its part of the record's value, because modifiers have replaced other parts.
    fn is_outgrown(&mut self, field: ComponentId, part: &Typed) -> Result<bool> {
        let written = self.written_dimensions(field)?;
        let is_sized = |(size, _): &(&ast::Subscript, _)| matches!(size, ast::Subscript::Expr(_));
        let is_replaced = |&other: &ComponentId| {
            let mut modifiers = self[other].modifiers.iter().filter(|modifier| modifier.value.is_some());
            modifiers.next().is_some_and(|first| !first.is_projected()) && modifiers.any(Modifier::is_projected)
        };
        if written.len() != part.dims.len()
            || written.is_empty()
            || !written.iter().all(is_sized)
            || !self[self[field].node].components().iter().any(is_replaced)
        {
            return Ok(false);
        }
        for (position, wanted) in self.dimensions_of(field)?.iter().enumerate() {
            let found = self.trial(|this| this.known_size(part, position)).ok();
            if found.zip(wanted.size).is_some_and(|(found, wanted)| found != wanted) {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Like [`Self::binding`], for the last time that it is asked.
    pub fn take_binding(&mut self, id: ComponentId) -> Result<Option<Typed>> {
        let binding = self.binding(id);
        self[id].binding = None;
        binding.inspect_err(|error| self.note_failure(Question::Binding(id), error))
    }

    pub fn binding(&mut self, id: ComponentId) -> Result<Option<Typed>> {
        let Some(mut binding) = self.unchecked_binding(id)? else { return Ok(None) };
        let (ty, dimensions) = (self.type_of(id)?, self.dimensions_of(id)?);
        if let (Type::Integer, Type::Enumeration(enumeration)) = (binding.ty, ty) {
            let span = binding.span();
            self.tolerate(error("an enumeration is given an Integer", span, "taken as the position of a literal"));
            binding = Typed::builtin(Builtin::ToEnumeration(enumeration), [binding.expr], ty, binding.dims, span);
        }
        let checked = self.convert(binding, ty, &dimensions);
        checked.map(Some).map_err(|error| error.at(self[id].span(), format!("for the value of `{}`", self.path_of(id))))
    }

    /// Applies the user's settings for a variable, or for its attribute with this suffix.
    pub fn overridden(&mut self, id: ComponentId, suffix: &str, mut value: Option<Typed>) -> Result<Option<Typed>> {
        let Some(root) = self.root.filter(|_| !self.overrides.is_empty() && self[self[id].node].mode == Mode::Model)
        else {
            return Ok(value);
        };
        let name = self.path_of(id) + suffix;
        let settings = self.overrides.0.get_mut(&name).into_iter().flatten().map(|setting| {
            setting.is_used = true;
            (setting.subscripts.clone(), setting.value)
        });
        for (subscripts, setting) in settings.collect::<Vec<_>>() {
            if self[id].is_final || self.enclosing(id).any(|outer| self[outer].is_final) {
                return Err(error(format!("`{name}` is final, and cannot be set"), self[id].span(), "declared here"));
            }
            let new = self.expression(&mut self.site(Some(self[root].scopes[0]), root), setting)?;
            if subscripts.is_empty() {
                value = Some(new);
                continue;
            }
            let whole = match value {
                Some(whole) if !whole.dims.is_empty() => whole,
                other => {
                    let each = other.unwrap_or(Typed::zero(self.type_of(id)?, setting.span));
                    each.filled(&self.shape_of(id)?)
                }
            };
            value = Some(self.with_element(whole, &subscripts, new)?);
        }
        Ok(value)
    }

    fn with_element(&mut self, whole: Typed, subscripts: &[usize], new: Typed) -> Result<Typed> {
        let span = new.expr.span;
        let Some((&first, rest)) = subscripts.split_first() else { return Ok(new) };
        let size = if whole.dims.is_empty() { 0 } else { self.known_size(&whole, 0)? };
        if !(1..=size).contains(&first) {
            return Err(error(format!("the subscript {first} is outside the array"), span, "set to this"));
        }
        let mut elements: Vec<_> = (0..size).map(|position| whole.element(position, span)).collect();
        elements[first - 1] = self.with_element(elements[first - 1].clone(), rest, new)?;
        self.array_of(elements, span)
    }

    /// Connections are resolved only once all sizes are known, and `inStream` has the size of its argument.
    fn binding_for_size(&mut self, id: ComponentId) -> Result<Option<Typed>> {
        let value = self[id].modifiers.iter().find_map(|modifier| modifier.value);
        let may_read_stream =
            value.is_some_and(|value| self.library.mentions(value.span, &["inStream", "actualStream"]));
        if !may_read_stream || self.connections.is_some() {
            return self.unchecked_binding(id);
        }
        let outer = std::mem::replace(&mut self.is_only_sizing, true);
        let binding = self.written_binding(id);
        self.is_only_sizing = outer;
        binding
    }

    pub(super) fn dimension_of_binding(
        &mut self,
        id: ComponentId,
        position: usize,
        rank: usize,
        span: Span,
    ) -> Result<Dim> {
        let source = match self.binding_for_size(id)? {
            Some(binding) => Some(binding),
            None if self.form_of(id)?.base != super::Base::Composite => {
                let start = self.attributes(id)?.into_iter().find(|attribute| *attribute.name == *"start");
                start.map(|start| self.value_of_modifier(&start.modifier, self[id].node)).transpose()?.flatten()
            }
            None => None,
        };
        let Some(source) = source else {
            let message = format!("the size of `{}` is not given", self.path_of(id));
            return Err(self.diagnostics.leave_to_user(error(message, span, "it has no value to tell")));
        };
        if source.dims.len() != rank {
            let message =
                format!("`{}` has {rank} dimensions, but its value has {}", self.path_of(id), source.dims.len());
            return Err(error(message, source.expr.span, "given here").at(span, "declared here"));
        }
        self.known_size(&source, position).map(Dim::of)
    }

    /// The attributes that are given for a component whose class has no elements. One with an error is left out.
    pub fn attributes(&mut self, id: ComponentId) -> Result<Vec<Attribute<'a>>> {
        let (form, ty) = (self.form_of(id)?, self.type_of(id)?);
        let is_array = !self.written_dimensions(id)?.is_empty();
        let mut attributes = Vec::new();
        let mut errors = Vec::new();
        for whole in self[id].modifiers.iter().chain(&form.modifiers) {
            for argument in whole.arguments {
                let mut modifier = if is_array { whole.for_whole_array().part(argument) } else { whole.part(argument) };
                modifier.rank = if argument.each { Some(0) } else { whole.rank };
                let attribute = Attribute { name: argument.name, modifier, is_of_type: whole.rank.is_some() };
                errors.extend(self.add_attribute(&mut attributes, attribute, argument, ty).err());
            }
        }
        for error in errors {
            self.recover::<()>(Err(error))?;
        }
        Ok(attributes)
    }

    /// Adds an attribute of the type `ty`, unless a stronger one is there.
    fn add_attribute(
        &self,
        attributes: &mut Vec<Attribute<'a>>,
        attribute: Attribute<'a>,
        argument: &ast::Argument,
        ty: Type,
    ) -> Result<()> {
        let Attribute { name, ref modifier, .. } = attribute;
        if !attribute_names(ty).contains(&name.as_str()) {
            let message = format!("the type {} has no attribute `{name}`", self.type_name(ty));
            return Err(suggest(error(message, argument.span, "not found"), &name, attribute_names(ty)));
        }
        if !modifier.arguments.is_empty() || matches!(argument.kind, ArgumentKind::Redeclare(_)) {
            return Err(error(format!("the attribute `{name}` can only be given a value"), argument.span, "here"));
        }
        match attributes.iter().find(|stronger| stronger.name == name) {
            Some(stronger) if modifier.is_final && !stronger.modifier.repeats(modifier) => {
                let message = format!("the attribute `{name}` is final, and cannot be modified");
                return Err(
                    error(message, stronger.modifier.span, "modified here").at(argument.span, "made final here")
                );
            }
            Some(stronger) => check_single_value(name, std::slice::from_ref(&stronger.modifier), modifier)?,
            None if modifier.value.is_none() => {}
            None => attributes.push(attribute),
        }
        Ok(())
    }

    /// A scalar, or an array of the component's shape.
    pub fn attribute_value(&mut self, id: ComponentId, attribute: &Attribute<'a>) -> Result<Option<Typed>> {
        let Some(value) = self.value_of_modifier(&attribute.modifier, self[id].node)? else { return Ok(None) };
        let ty = match attribute.name.as_str() {
            "fixed" | "unbounded" => Type::Boolean,
            "quantity" | "unit" | "displayUnit" => Type::String,
            "stateSelect" => Type::Enumeration(STATE_SELECT),
            _ => self.type_of(id)?,
        };
        let dimensions = self.dimensions_of(id)?;
        let (outer, covered) =
            dimensions.split_at(dimensions.len() - attribute.modifier.rank.unwrap_or(dimensions.len()));
        let lacks_each = value.dims.is_empty() && !covered.is_empty();
        if lacks_each {
            let value = self.convert(value, ty, &Dims::new())?;
            if !attribute.is_of_type && !matches!(&*attribute.name, "quantity" | "unit" | "displayUnit") {
                let message = format!("`{}` is an array, so its `{}` needs `each`", self[id].name(), attribute.name);
                self.tolerate(error(message, attribute.modifier.span, "taken as the value for all elements"));
            }
            return Ok(Some(value));
        }
        let value = self.convert(value, ty, covered);
        let label = || format!("for this attribute of `{}`", self.path_of(id));
        let value = value.map_err(|error| error.at(attribute.modifier.span, label()))?;
        let outer: Vec<_> = outer.iter().filter_map(|dimension| dimension.size).collect();
        Ok(Some(if covered.is_empty() { value } else { value.filled(&outer) }))
    }

    pub fn attribute_named(&mut self, id: ComponentId, name: &str) -> Result<Option<Typed>> {
        let attribute = self.attributes(id)?.into_iter().find(|attribute| *attribute.name == *name);
        Ok(attribute.map(|attribute| self.attribute_value(id, &attribute)).transpose()?.flatten())
    }
}
