//! Works out an element of an instance from its declarations, redeclarations and modifiers (specification, 7.3).

use std::rc::Rc;

use flowjump_syntax::ast::{self, Break, ClassKind, Element, ElementKind};
use flowjump_syntax::{Name, Result, Span, nearest};
use rustc_hash::FxHashSet;
use smallvec::SmallVec;

use super::modifier::Entry;
use super::subtype::{Demand, Named, Requirement};
use super::{Class, Component, Member, Modifier};
use crate::diagnostics::{error, suggest};
use crate::flattener::query::Question;
use crate::flattener::{ClassId, ComponentId, Flattener, NodeId, ScopeId};
use crate::library::Stored;

#[derive(Clone, Copy)]
pub(crate) struct Declaration<'a> {
    pub scope: ScopeId,
    pub element: &'a Element,
    stored: Option<&'a Stored>,
}

type Declarations<'a> = SmallVec<[Declaration<'a>; 2]>;

/// A declaration or redeclaration, and where it stands.
struct Version<'a> {
    element: &'a Element,
    place: Modifier<'a>,
}

pub(super) fn replaces_inherited(element: &Element) -> bool {
    element.redeclare
        || matches!(
            &element.kind,
            ElementKind::Class(ast::Class { kind: ClassKind::Long { extends: Some(_), .. }, .. })
        )
}

impl<'a> Version<'a> {
    fn own_modifier(&self) -> Modifier<'a> {
        match &self.element.kind {
            ElementKind::Component(component) => {
                self.place.with(&component.modification.arguments, component.modification.value.as_deref())
            }
            ElementKind::Class(ast::Class { kind: ClassKind::Short(short), .. }) => {
                self.place.with(&short.arguments, None)
            }
            ElementKind::Class(_) => self.place.with(&[], None),
        }
    }

    fn constraint_modifier(&self) -> Option<Modifier<'a>> {
        self.element.constraint.as_ref().map(|constraint| self.place.with(&constraint.arguments, None))
    }
}

impl<'a> Flattener<'a> {
    /// The element that the text of this scope's class declares, or that lies in its folder.
    pub(super) fn own_declaration(&self, scope: ScopeId, name: Name) -> Result<Option<Declaration<'a>>> {
        if let Some(element) = self[scope].body.element(name) {
            return Ok(Some(Declaration { scope, element, stored: None }));
        }
        let Some(parent) = self[self[scope].class].stored else { return Ok(None) };
        let stored = self.library.child(parent, name)?;
        Ok(stored.map(|stored| Declaration { scope, element: &stored.element, stored: Some(stored) }))
    }

    fn inherited_scopes(&self, scope: ScopeId, name: Name) -> impl Iterator<Item = ScopeId> {
        self[scope].bases.iter().map(|base| base.scope).filter(move |&base| {
            !self[base].breaks.iter().any(|removed| matches!(removed, Break::Element(other, _) if *other == name))
        })
    }

    /// The first declaration of a name in this scope or its bases.
    pub(crate) fn declaration(&self, scope: ScopeId, name: Name) -> Result<Option<Declaration<'a>>> {
        if let Some(declaration) = self.own_declaration(scope, name)? {
            return Ok(Some(declaration));
        }
        self.inherited_scopes(scope, name).find_map(|base| self.declaration(base, name).transpose()).transpose()
    }

    fn collect_declarations(&self, scope: ScopeId, name: Name, found: &mut Declarations<'a>) -> Result<()> {
        found.extend(self.own_declaration(scope, name)?);
        self.inherited_scopes(scope, name).try_for_each(|base| self.collect_declarations(base, name, found))
    }

    /// The names of all elements of a scope and its bases.
    pub(crate) fn element_names(&self, scope: ScopeId) -> Vec<Name> {
        let mut names: Vec<_> = self[scope].body.elements.iter().map(Element::name).collect();
        names.extend(self[self[scope].class].stored.iter().flat_map(|stored| self.library.names(Some(stored))));
        names.extend(self[scope].bases.iter().flat_map(|base| self.element_names(base.scope)));
        names
    }

    pub(super) fn require_declared(&mut self, scope: ScopeId, name: Name, span: Span) -> Result<Declaration<'a>> {
        self.declaration(scope, name)?.ok_or_else(|| {
            if let Some(obstacle) = self.library.obstacle(span) {
                return obstacle;
            }
            let message = format!("`{}` has no element `{name}`", self[self[scope].class].name);
            let error = suggest(error(message, span, "not found"), &name, self.element_names(scope));
            self.lacking(Some(scope), name, error)
        })
    }

    pub(super) fn check_modified_names(&mut self, scope: ScopeId, first: usize) -> Result<()> {
        for position in first..self[scope].modifiers.len() {
            let Modifier { arguments, is_inherited, .. } = self[scope].modifiers[position];
            for argument in arguments {
                let checked = self.check_modified_name(scope, argument, is_inherited);
                self.recover(checked)?;
            }
        }
        Ok(())
    }

    fn check_modified_name(&mut self, scope: ScopeId, argument: &ast::Argument, is_inherited: bool) -> Result<()> {
        let found = self.require_declared(scope, argument.name, argument.span).inspect_err(|error| {
            // The element that was meant goes without its modifier, which would cause errors of its own.
            if let Some(meant) = nearest(&argument.name, self.element_names(scope)) {
                self.note_failure(Question::Member(self[scope].node, meant), error);
            }
        })?;
        if !is_inherited && (found.element.protected || self[found.scope].protected) {
            let message = format!("`{}` is protected, and cannot be modified from outside", argument.name);
            self.tolerate(error(message, argument.span, "this holds").at(found.element.span(), "declared here"));
        }
        Ok(())
    }

    pub fn member(&mut self, node: NodeId, name: Name) -> Result<Option<Member>> {
        if let Some(&member) = self[node].members.get(&name) {
            return Ok(Some(member));
        }
        let mut declarations = Declarations::new();
        self.collect_declarations(self[node].scopes[0], name, &mut declarations)?;
        if declarations.is_empty() {
            return Ok(None);
        }
        let member =
            self.unless_failed(Question::Member(node, name), |this| this.add_member(node, name, &declarations))?;
        self[node].members.insert(name, member);
        Ok(Some(member))
    }

    /// The components of an instance in the order of their declarations, the absent and `outer` ones too.
    pub fn components_of(&mut self, node: NodeId) -> Result<Rc<[ComponentId]>> {
        if let Some(components) = &self[node].components {
            return Ok(components.clone());
        }
        let names = self.component_names(node);
        self[node].members.reserve(names.len());
        let mut components = Vec::with_capacity(names.len());
        for name in names {
            if let Some(Member::Component(id)) = self.member(node, name)? {
                components.push(id);
            }
        }
        Ok(self[node].components.insert(components.into()).clone())
    }

    pub fn component_names(&self, node: NodeId) -> Vec<Name> {
        let mut names = Vec::new();
        self.collect_component_names(self[node].scopes[0], &mut names);
        if self[node].scopes.len() > 1 {
            let mut seen = FxHashSet::default();
            names.retain(|&name| seen.insert(name));
        }
        names
    }

    fn collect_component_names(&self, scope: ScopeId, names: &mut Vec<Name>) {
        let mut bases = self[scope].bases.iter().peekable();
        for (position, element) in self[scope].body.elements.iter().enumerate() {
            while let Some(base) = bases.next_if(|base| base.position <= position) {
                self.collect_component_names(base.scope, names);
            }
            if let ElementKind::Component(component) = &element.kind {
                names.push(component.name);
            }
        }
        for base in bases {
            self.collect_component_names(base.scope, names);
        }
    }

    /// Splits the declarations into a chain in which each replaces the next, and checks that the rest repeat it.
    fn replacements(&mut self, declarations: &[Declaration<'a>]) -> Result<Declarations<'a>> {
        let start = declarations.iter().position(|found| replaces_inherited(found.element)).unwrap_or(0);
        let mut chain = Declarations::from_slice(&declarations[start..=start]);
        for &next in &declarations[start + 1..] {
            let last = chain[chain.len() - 1];
            if replaces_inherited(last.element) && self.derived_scopes(next.scope).any(|scope| scope == last.scope) {
                self.check_visibility(next, last)?;
                chain.push(next);
            } else if !replaces_inherited(chain[0].element) {
                self.check_duplicate(last, next)?;
            }
        }
        let last = chain[chain.len() - 1];
        if last.element.redeclare && self[self[last.scope].node].is_expanded {
            let message = format!("there is no inherited element `{}` to redeclare", last.element.name());
            let error = error(message, last.element.span(), "redeclared here");
            return Err(self.lacking(Some(last.scope), last.element.name(), error));
        }
        Ok(chain)
    }

    fn add_member(&mut self, node: NodeId, name: Name, declarations: &[Declaration<'a>]) -> Result<Member> {
        if declarations.len() > 1 && declarations.iter().any(|found| found.element.is_broken()) {
            return Err(self.diagnostics.poison());
        }
        let chain = self.replacements(declarations)?;
        let original = chain[chain.len() - 1];
        let place = |found: &Declaration| Modifier::new(&[], Some(found.scope), found.element.span());
        let mut entries = Vec::new();
        let mut replacing = chain[..chain.len() - 1].iter().peekable();
        let modifiers = &self.scopes[original.scope.index()].modifiers;
        for position in 0..=modifiers.len() {
            while let Some(found) =
                replacing.next_if(|found| self.scopes[found.scope.index()].modifiers.len() <= position)
            {
                let mut modifier = place(found);
                modifier.is_final = found.element.is_final;
                entries.push(Entry { modifier, redeclaration: Some(found.element), description: None });
            }
            if let Some(modifier) = modifiers.get(position) {
                modifier.select(name, &mut self.argument_index, &mut entries);
            }
        }
        let is_class = matches!(original.element.kind, ElementKind::Class(_));
        let description = entries.iter().find_map(|entry| entry.description);

        let mut versions: SmallVec<[Version; 1]> = SmallVec::new();
        versions.push(Version { element: original.element, place: place(&original) });
        // From here on the weakest modifier comes first.
        let mut kept: Vec<Modifier> = versions[0].constraint_modifier().into_iter().collect();
        let mut own = kept.len();
        kept.push(versions[0].own_modifier());
        let mut finality = original.element.is_final.then(|| (original.element.span(), None));
        for Entry { modifier, redeclaration, .. } in entries.into_iter().rev() {
            if modifier.is_projected() {
                let is_fixed = finality.is_some() && kept.iter().any(|modifier| modifier.value.is_some());
                kept.extend(Some(modifier).filter(|_| !is_class && !is_fixed));
                continue;
            }
            if let Some((span, _)) = finality.filter(|&(_, source)| source.is_none() || source != modifier.source)
                && (redeclaration.is_some() || !modifier.is_empty())
            {
                return Err(error(
                    format!("`{name}` is final, and cannot be modified"),
                    modifier.span,
                    "modified here",
                )
                .at(span, "made final here"));
            }
            if modifier.is_final {
                finality = Some((modifier.span, modifier.source));
            }
            let Some(element) = redeclaration else {
                check_single_value(name, &kept, &modifier)?;
                kept.push(modifier);
                continue;
            };
            let replaced = &versions[versions.len() - 1];
            if replaced.place.repeats(&modifier) {
                return Err(error(format!("`{name}` is redeclared twice"), modifier.span, "redeclared again here"));
            }
            self.check_redeclaration(replaced.element, versions.len() == 1, element)?;
            // With no `constrainedby`, the first declaration is the constraining type, and its modifiers stay.
            if versions.len() > 1 || replaced.element.constraint.is_some() {
                kept.remove(own);
            }
            let version = Version { element, place: modifier };
            kept.extend(version.constraint_modifier());
            own = kept.len();
            kept.push(version.own_modifier());
            versions.push(version);
        }
        let protected = original.element.protected || self[original.scope].protected;
        if is_class {
            // A short definition brings its own modifier.
            kept.remove(own);
        }
        let outer_modifiers = kept[own..].iter().filter(|modifier| !modifier.is_empty()).count();
        kept.retain(|modifier| !modifier.is_empty());
        kept.reverse();
        if is_class {
            let id = self.add_member_class(&versions, original, kept)?;
            self[id].protected = protected;
            self[id].outer_modifiers = outer_modifiers;
            let first = id.index() + 1 - versions.len();
            self.require_subtypes(Member::Class(id), &versions, |position, version| match &version.element.kind {
                ElementKind::Class(ast::Class { kind: ClassKind::Short(short), .. }) => {
                    Named::Path(&short.base, version.place.scope)
                }
                _ => Named::Class(ClassId::new(first + position)),
            });
            return Ok(Member::Class(id));
        }
        let declarations = versions.iter().filter_map(|version| match &version.element.kind {
            ElementKind::Component(component) => Some((version.element, component, version.place.scope)),
            ElementKind::Class(_) => None,
        });
        let Some(mut component) = Component::new(node, declarations, kept) else {
            return Err(error(format!("`{name}` is no component"), original.element.span(), "declared here"));
        };
        component.protected = protected;
        component.is_final = finality.is_some();
        let class = &component.declaration.clause.class;
        component.description = description.or(component.description);
        let member = Member::Component(self.add_component(component)?);
        self.require_subtypes(member, &versions, |_, version| match &version.element.kind {
            ElementKind::Component(declared) => Named::Path(&declared.clause.class, version.place.scope),
            ElementKind::Class(_) => Named::Path(class, version.place.scope),
        });
        Ok(member)
    }

    /// Each version is a subtype of the constraining class before it, and of its own.
    fn require_subtypes(
        &mut self,
        member: Member,
        versions: &[Version<'a>],
        class_of: impl Fn(usize, &Version<'a>) -> Named<'a>,
    ) {
        let mut inherited = None;
        for (position, version) in versions.iter().enumerate() {
            let (class, span) = (class_of(position, version), version.element.span());
            let own = version
                .element
                .constraint
                .as_ref()
                .map(|constraint| Named::Path(&constraint.base, version.place.scope));
            let mut require = |class, constraint, demand| {
                self.requirements.pending.push(Requirement { member, class, constraint, demand, span });
            };
            if let Some(before) = position.checked_sub(1).filter(|&before| !versions[before].element.replaceable) {
                let is_replaceable = versions[0].element.replaceable;
                let demand = if is_replaceable { Demand::SameTypeAsRedeclared } else { Demand::SameType };
                require(class, class_of(before, &versions[before]), demand);
            }
            if let Some(constraint) = inherited {
                require(own.unwrap_or(class), constraint, Demand::Subtype);
            }
            if let Some(constraint) = own {
                require(class, constraint, Demand::Subtype);
            }
            inherited = own.or(inherited).or(Some(class));
        }
    }

    fn add_member_class(
        &mut self,
        versions: &[Version<'a>],
        original: Declaration<'a>,
        modifiers: Vec<Modifier<'a>>,
    ) -> Result<ClassId> {
        if let Some(value) = modifiers.iter().find_map(|modifier| modifier.value) {
            let message = format!("`{}` is a class, and cannot be given a value", original.element.name());
            return Err(error(message, value.span, "given here").hint("to replace a class, use `redeclare`"));
        }
        if let Some(stored) = original.stored {
            self.diagnostics.report_all(&stored.errors);
        }
        let mut previous = None;
        for Version { element, place } in versions {
            let ElementKind::Class(definition) = &element.kind else { continue };
            let mut class = Class::new(definition.name, Some(definition), place.scope);
            class.stored = original.stored.filter(|_| previous.is_none());
            class.previous = previous;
            class.replaceable = element.replaceable;
            class.inner = original.element.inner || element.inner;
            class.outer = original.element.outer;
            previous = Some(self.add_class(class));
        }
        let id = ClassId::new(self.classes.len() - 1);
        self[id].modifiers = modifiers;
        Ok(id)
    }
}

pub(super) fn check_single_value(name: Name, others: &[Modifier], modifier: &Modifier) -> Result<()> {
    let gives_value = |modifier: &Modifier| modifier.value.is_some() && !modifier.is_projected();
    match others.iter().find(|other| gives_value(modifier) && gives_value(other) && other.repeats(modifier)) {
        Some(other) => {
            Err(error(format!("`{name}` is modified twice"), other.span, "modified here").at(modifier.span, "and here"))
        }
        None => Ok(()),
    }
}
