//! Whether one class can stand for another: in a redeclaration, and as the `inner` of an `outer` (specification,
//! chapter 6). Elements are compared by name, kind and predefined type, one level deep.

use flowjump_model::Type;
use flowjump_syntax::ast::{self, ElementKind};
use flowjump_syntax::{Name, Result, Span};
use rustc_hash::FxHashSet;

use super::{Base, Member, Modifier};
use crate::diagnostics::error;
use crate::flattener::{ClassId, ComponentId, Flattener, ScopeId};
use crate::typed::meet;

/// A class that may not have been looked up yet.
#[derive(Clone, Copy)]
pub(super) enum Named<'a> {
    Path(&'a ast::Path, Option<ScopeId>),
    Class(ClassId),
}

pub(super) struct Requirement<'a> {
    /// The element that has the class.
    pub member: Member,
    pub class: Named<'a>,
    pub constraint: Named<'a>,
    pub demand: Demand,
    pub span: Span,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Demand {
    Subtype,
    /// What is not replaceable must keep its type.
    SameType,
    /// The same, where only a redeclaration has left out `replaceable`. Libraries rely on going on from there.
    SameTypeAsRedeclared,
}

/// Why a class is no subtype of another.
enum Difference {
    /// That does harm only where the element is used, which is an error of its own.
    Lacks(Name),
    Conflict(String),
}

impl Difference {
    fn reason(self) -> String {
        match self {
            Self::Lacks(name) => format!("it has no public element `{name}`"),
            Self::Conflict(reason) => reason,
        }
    }
}

/// They are checked apart from lookup, which they would otherwise send in circles.
#[derive(Default)]
pub(crate) struct Requirements<'a> {
    pub(super) pending: Vec<Requirement<'a>>,
    met: FxHashSet<(Span, Span)>,
}

impl<'a> Flattener<'a> {
    pub fn check_subtypes(&mut self) -> Result<()> {
        while let Some(requirement) = self.requirements.pending.pop() {
            let checked = self.check_subtype(&requirement).inspect_err(|error| self.poison(requirement.member, error));
            self.recover(checked)?;
        }
        Ok(())
    }

    fn check_subtype(&mut self, requirement: &Requirement<'a>) -> Result<()> {
        let &Requirement { class, constraint, demand, span, .. } = requirement;
        let (class, constraint) = (self.named(class)?, self.named(constraint)?);
        let (name, other) = (self[class].name, self[constraint].name);
        let (breach, is_harmless) = if demand == Demand::Subtype {
            let Some(difference) = self.difference(class, constraint)? else { return Ok(()) };
            let message = format!("`{name}` is no subtype of the constraining class `{other}`");
            let is_harmless = matches!(difference, Difference::Lacks(_));
            (error(message, span, "declared here").note(difference.reason()), is_harmless)
        } else if self.is_same_type(class, constraint)? {
            return Ok(());
        } else if demand == Demand::SameType {
            let message = format!("this element is not replaceable, so its class stays `{other}`");
            (error(message, span, "redeclared here"), false)
        } else {
            let message = format!("this element was redeclared as `{other}` without `replaceable`");
            (error(message, span, "redeclared again here, which holds"), true)
        };
        if !is_harmless {
            return Err(breach);
        }
        self.tolerate(breach);
        Ok(())
    }

    fn named(&mut self, named: Named<'a>) -> Result<ClassId> {
        match named {
            Named::Path(path, scope) => self.find_class(scope, path),
            Named::Class(class) => Ok(class),
        }
    }

    fn difference(&mut self, class: ClassId, constraint: ClassId) -> Result<Option<Difference>> {
        let conflict = |reason: String| Ok(Some(Difference::Conflict(reason)));
        let (form, wanted) = (self.form(class)?, self.form(constraint)?);
        if form.dimensions.len() != wanted.dimensions.len() {
            return conflict(format!("it has {} dimensions, not {}", form.dimensions.len(), wanted.dimensions.len()));
        }
        if form.base != Base::Composite || wanted.base != Base::Composite {
            return if self.is_same_base(form.base, wanted.base) {
                Ok(None)
            } else {
                conflict("their types differ".to_owned())
            };
        }
        if form.restriction.is_function() != wanted.restriction.is_function() {
            return conflict("only one of them is a function".to_owned());
        }
        let key = (self[form.target].span(), self[wanted.target].span());
        let is_derivative =
            matches!(self[form.target].definition, Some(ast::Class { kind: ast::ClassKind::Derivative { .. }, .. }));
        if key.0 == key.1 || is_derivative || self.requirements.met.contains(&key) {
            return Ok(None);
        }
        let (node, model) = (self.package(form.target)?, self.package(wanted.target)?);
        let mut lacking = None;
        for name in self.element_names(self[model].scopes[0]) {
            let [found, needed] = [node, model].map(|node| self.declaration(self[node].scopes[0], name));
            let Some(needed) = needed?.filter(|needed| !needed.element.protected && !self[needed.scope].protected)
            else {
                continue;
            };
            let Some(found) = found?.filter(|found| !found.element.protected) else {
                if self.may_have_lost(self[node].scopes[0], name) {
                    return Err(self.diagnostics.poison());
                }
                lacking.get_or_insert(name);
                continue;
            };
            let fits = match (&found.element.kind, &needed.element.kind) {
                (ElementKind::Class(_), ElementKind::Class(_)) => true,
                _ if std::ptr::eq(found.element, needed.element) => true,
                _ => match (self.member(node, name)?, self.member(model, name)?) {
                    (Some(Member::Component(a)), Some(Member::Component(b))) => self.is_like(a, b)?,
                    _ => false,
                },
            };
            if !fits {
                return conflict(format!("its element `{name}` is of another kind"));
            }
        }
        match lacking {
            // A function's arguments also go by position, so a missing one could let another take its place.
            Some(name) if form.restriction.is_function() => conflict(Difference::Lacks(name).reason()),
            Some(name) => Ok(Some(Difference::Lacks(name))),
            None => {
                self.requirements.met.insert(key);
                Ok(None)
            }
        }
    }

    fn is_same_base(&self, base: Base, wanted: Base) -> bool {
        match (base, wanted) {
            (Base::Simple(a @ Type::Enumeration(_)), Base::Simple(b @ Type::Enumeration(id))) => {
                self.model.enumerations[id.index()].literals.is_empty() || self.is_assignable(a, b)
            }
            _ => base == wanted,
        }
    }

    fn is_like(&mut self, a: ComponentId, b: ComponentId) -> Result<bool> {
        let (base, wanted) = (self.form_of(a)?.base, self.form_of(b)?.base);
        Ok(self.is_same_base(base, wanted)
            && self[a].prefixes.connection == self[b].prefixes.connection
            && self.written_dimensions(a)?.len() == self.written_dimensions(b)?.len())
    }

    /// Through an `outer` component, only the elements of its own class can be named.
    pub fn check_outer_member(&mut self, outer: ComponentId, part: &ast::Part) -> Result<()> {
        let form = self.form_of(outer)?;
        if form.base == Base::Composite && form.restriction != ast::Restriction::ExpandableConnector {
            let node = self.package(form.target)?;
            self.require_declared(self[node].scopes[0], part.name, part.span)?;
        }
        Ok(())
    }

    /// Section 5.4: an `outer` component is not modified, and its `inner` is a subtype of it.
    pub fn check_outer(&mut self, outer: ComponentId) -> Result<()> {
        let (name, span) = (self[outer].name(), self[outer].span());
        let is_written = |modifier: &&Modifier| !modifier.is_projected();
        if let Some(modifier) = self[outer].modifiers.iter().find(is_written).filter(|_| self[outer].is_alias()) {
            let message = format!("`{name}` is `outer`, and cannot be modified");
            self.tolerate(error(message, modifier.span, "this has no effect"));
        }
        let Member::Component(inner) = self.follow_outer(Member::Component(outer))? else { return Ok(()) };
        let (class, wanted) = (self.class_of(inner)?, self.class_of(outer)?);
        let (class, wanted) = (self.form(class)?.target, self.form(wanted)?.target);
        let mut reason = self.difference(class, wanted)?.map(Difference::reason);
        let written = self.written_dimensions(outer)?;
        if written.len() != self.written_dimensions(inner)?.len()
            || written.iter().all(|(size, _)| matches!(size, ast::Subscript::Expr(_)))
                && meet(&self.dimensions_of(outer)?, &self.dimensions_of(inner)?).is_none()
        {
            reason = Some("their sizes differ".to_owned());
        }
        let Some(reason) = reason else { return Ok(()) };
        Err(error(
            format!("the `inner` component `{name}` does not fit its `outer`"),
            self[inner].span(),
            "the `inner`",
        )
        .at(span, "the `outer`")
        .note(reason))
    }
}
