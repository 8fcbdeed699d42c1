//! Looks up names (specification, sections 5.3, 5.4 and 13.2).

use flowjump_model::{EnumId, Type};
use flowjump_syntax::ast::{self, ClassKind, ElementKind, Restriction};
use flowjump_syntax::{Diagnostic, Name, Result, Span};

use super::{Base, Class, Member, Mode};
use crate::diagnostics::{Cause, error, suggest};
use crate::flattener::{ClassId, ComponentId, Flattener, NodeId, ScopeId};
use crate::library::Stored;

/// How many classes are predefined. They are the first.
const PREDEFINED: usize = 8;

#[derive(Clone, Copy)]
pub(crate) struct Found {
    pub member: Member,
    /// Whether it is an element of the instance where the search began.
    pub is_local: bool,
    /// The `outer` component that led to it.
    pub outer: Option<ComponentId>,
    /// The name is that of a literal, and `member` is its enumeration.
    pub is_literal: bool,
}

impl Found {
    fn elsewhere(member: Member) -> Self {
        Self { member, is_local: false, outer: None, is_literal: false }
    }
}

impl<'a> Flattener<'a> {
    fn predefined(&self, name: Name) -> Option<ClassId> {
        self.classes[..PREDEFINED].iter().position(|class| class.name == name).map(ClassId::new)
    }

    pub fn top_level(&mut self, name: Name) -> Result<Option<ClassId>> {
        if let Some(&id) = self.top_level.get(&name) {
            return Ok(Some(id));
        }
        let Some(stored) = self.library.root(name, self.demands)? else { return Ok(self.predefined(name)) };
        let ElementKind::Class(definition) = &stored.element.kind else { return Ok(None) };
        let id = self.add_class(Class::new(name, Some(definition), None));
        self[id].stored = Some(stored);
        self.diagnostics.report_all(&stored.errors);
        self.top_level.insert(name, id);
        Ok(Some(id))
    }

    /// The top-level classes that lookups have reached so far, sorted by name.
    pub fn reached_roots(&self) -> Vec<&'a Stored> {
        let mut roots = Vec::from_iter(self.top_level.values().filter_map(|&id| self[id].stored));
        roots.sort_by_key(|root| &root.full_name);
        roots
    }

    /// Finds the first identifier of a name, from a scope outwards.
    pub fn find(&mut self, from: Option<ScopeId>, name: Name) -> Result<Option<Found>> {
        Ok(self.find_value(from, name)?.filter(|found| !found.is_literal))
    }

    /// Like [`Self::find`], but also finds an enumeration's literal that was imported.
    pub fn find_value(&mut self, from: Option<ScopeId>, name: Name) -> Result<Option<Found>> {
        if let Some(id) = self.predefined(name).filter(|id| id.index() < 4) {
            return Ok(Some(Found::elsewhere(Member::Class(id))));
        }
        let mut next = from;
        while let Some(scope) = next {
            if self.declaration(scope, name)?.is_some()
                && let Some(member) = self.member(self[scope].node, name)?
            {
                let outer = if let Member::Component(id) = member { self[id].outer.then_some(id) } else { None };
                return Ok(Some(Found {
                    member: self.follow_outer(member)?,
                    is_local: next == from,
                    outer,
                    is_literal: false,
                }));
            }
            if let Some(found) = self.imported(scope, name)? {
                return Ok(Some(found));
            }
            let class = &self[self[scope].class];
            if class.definition.is_some_and(|definition| definition.encapsulated) {
                return Ok(self.predefined(name).map(|id| Found::elsewhere(Member::Class(id))));
            }
            next = class.parent;
        }
        Ok(self.top_level(name)?.map(|id| Found::elsewhere(Member::Class(id))))
    }

    fn imported(&mut self, scope: ScopeId, name: Name) -> Result<Option<Found>> {
        let imports = &self[scope].body.imports;
        let mut named = imports.iter().filter(|import| import.name == Some(name));
        if let Some(import) = named.next() {
            if let Some(second) = named.next() {
                return Err(error(format!("the name `{name}` is imported twice"), second.path.span, "imported here")
                    .at(import.path.span, "and here"));
            }
            let ast::Path { names, span, .. } = &import.path;
            if let [enumeration @ .., last] = &names[..]
                && !enumeration.is_empty()
                && *last == name
                && let Ok(owner) = self.trial(|this| this.import_target(enumeration, *span))
                && self.enumeration_of(owner).is_some()
            {
                return Ok(Some(self.imported_literal(owner, *span)));
            }
            return self.import_target(names, *span).map(Found::elsewhere).map(Some);
        }
        let mut found: Option<(Member, Span)> = None;
        for import in imports.iter().filter(|import| import.name.is_none()) {
            let span = import.path.span;
            let package = self.import_target(&import.path.names, span)?;
            if let Some(id) = self.enumeration_of(package) {
                if self.model.enumerations[id.index()].literals.iter().any(|literal| **literal == *name) {
                    return Ok(Some(self.imported_literal(package, span)));
                }
                continue;
            }
            let node = self.importable(package, span)?;
            let Some(member) = self.member(node, name)?.filter(|&member| !self.is_protected(member)) else { continue };
            if let Some((_, first)) = found.replace((member, span)).filter(|&(other, _)| other != member) {
                return Err(
                    error(format!("`{name}` is found through two imports"), first, "this one").at(span, "and this")
                );
            }
        }
        Ok(found.map(|(member, _)| Found::elsewhere(member)))
    }

    fn enumeration_of(&mut self, member: Member) -> Option<EnumId> {
        let Member::Class(class) = member else { return None };
        self[class].definition.filter(|definition| definition.restriction == Restriction::Type)?;
        let form = self.trial(|this| this.form(class)).ok()?;
        if let Base::Simple(Type::Enumeration(id)) = form.base { Some(id) } else { None }
    }

    fn imported_literal(&mut self, enumeration: Member, span: Span) -> Found {
        self.tolerate(error("only the elements of a package can be imported", span, "this names an enumeration"));
        Found { is_literal: true, ..Found::elsewhere(enumeration) }
    }

    fn importable(&mut self, member: Member, span: Span) -> Result<NodeId> {
        match member {
            Member::Class(id) if self.form(id)?.restriction == Restriction::Package => self.package(id),
            _ => Err(error("only the elements of a package can be imported", span, "this is no package")),
        }
    }

    fn import_target(&mut self, names: &[Name], span: Span) -> Result<Member> {
        let mut member = self.first_of(None, names[0], span)?.member;
        for (position, &name) in names.iter().enumerate().skip(1) {
            let inner = self.member_of(member, name, span)?;
            let is_package = |class: &ast::Class| class.restriction == Restriction::Package;
            if position + 1 == names.len()
                && !matches!(inner, Member::Class(id) if self[id].definition.is_some_and(is_package))
            {
                self.importable(member, span)?;
            }
            member = inner;
        }
        Ok(member)
    }

    pub fn is_protected(&self, member: Member) -> bool {
        match member {
            Member::Class(id) => self[id].protected,
            Member::Component(id) => self[id].protected,
        }
    }

    /// Like [`Self::find`], but a name that is not found is an error.
    pub fn first_of(&mut self, from: Option<ScopeId>, name: Name, span: Span) -> Result<Found> {
        self.find(from, name)?.ok_or_else(|| self.not_found(from, name, span, &[]))
    }

    pub fn not_found(&mut self, from: Option<ScopeId>, name: Name, span: Span, others: &[&str]) -> Box<Diagnostic> {
        if let Some(obstacle) = self.library.obstacle(span) {
            return obstacle;
        }
        let mut scopes = std::iter::successors(from, |&scope| self[self[scope].class].parent);
        if scopes.any(|scope| self.may_have_lost(scope, name)) || self.library.may_have_lost(name) {
            return self.diagnostics.poison();
        }
        // One declaration mends all uses of a name in a class, and one installation all uses of a library.
        let installation = self.library.installation_hint(name, self.demands);
        let class = from.filter(|_| installation.is_none()).map(|scope| self[self[scope].class].span());
        let error = error(format!("`{name}` is not declared"), span, "not found");
        self.diagnostics.attribute(&error, Cause::Undeclared(name, class));
        if self.diagnostics.is_reported(&error) {
            return error;
        }
        let mut names = Vec::new();
        let mut next = from;
        while let Some(scope) = next {
            names.extend(self.element_names(scope));
            names.extend(self[scope].body.imports.iter().filter_map(|import| import.name));
            next = self[self[scope].class].parent;
        }
        names.extend(self.library.names(None));
        if names.contains(&name) {
            return error.hint("an `encapsulated` class sees only what it imports");
        }
        if let Some(hint) = installation {
            return error.hint(hint);
        }
        if let Some(full) = self.full_name_of(name).filter(|_| name.starts_with(char::is_uppercase) && name.len() > 1) {
            return error.hint(format!("write its full name, such as `{full}`"));
        }
        names.extend(self.classes[..PREDEFINED].iter().map(|class| class.name));
        suggest(error, &name, names.into_iter().map(|name| name.as_str()).chain(others.iter().copied()))
    }

    /// Whether an error that has been reported may have cost a scope or its bases an element of this name.
    pub fn may_have_lost(&self, scope: ScopeId, name: Name) -> bool {
        self[scope].lacks_base
            || self[scope].body.gaps.may_hide(name)
            || self[scope].bases.iter().any(|base| self.may_have_lost(base.scope, name))
    }

    /// The error for an element that a scope lacks, unless an earlier error explains that. One declaration would mend
    /// all uses of the name, so they have one error.
    pub fn lacking(&mut self, scope: Option<ScopeId>, name: Name, error: Box<Diagnostic>) -> Box<Diagnostic> {
        let Some(scope) = scope else { return error };
        if self.may_have_lost(scope, name) {
            return self.diagnostics.poison();
        }
        let class = self[self[scope].class].span();
        self.diagnostics.attribute(&error, Cause::Undeclared(name, Some(class)));
        error
    }

    /// An element of an instance, as seen from outside it.
    pub fn public_member(&mut self, node: NodeId, name: Name, span: Span) -> Result<Member> {
        let Some(member) = self.member(node, name)? else {
            let owner = if self[node].path.is_empty() { &*self[self[node].class].name } else { &self[node].path };
            let error = error(format!("`{owner}` has no element `{name}`"), span, "not found");
            let scope = self[node].scopes[0];
            return Err(self.lacking(Some(scope), name, suggest(error, &name, self.element_names(scope))));
        };
        if self.is_protected(member) {
            let breach = error(format!("`{name}` is protected in `{}`", self[node].path), span, "used from outside");
            // Libraries read the protected variables of their components, mostly in tests.
            if self[node].mode != Mode::Model || matches!(member, Member::Class(_)) {
                return Err(breach);
            }
            self.tolerate(breach);
        }
        self.follow_outer(member)
    }

    /// What follows a dot in the name of a class.
    pub fn member_of(&mut self, owner: Member, name: Name, span: Span) -> Result<Member> {
        let class = match owner {
            Member::Class(class) => class,
            Member::Component(id) => {
                let message = format!("`{}` is a component, so no class can be looked up in it", self[id].name());
                return Err(error(message, span, "looked up here"));
            }
        };
        let is_long = matches!(self[class].definition.map(|class| &class.kind), Some(ClassKind::Long { .. }));
        if !is_long && self.form(class).map(|form| self[form.target].definition.is_none())? {
            return Err(error(format!("`{}` has no element `{name}`", self[class].name), span, "not found"));
        }
        let node = self.package(class)?;
        let member = self.public_member(node, name, span)?;
        self.check_lookup_in_class(class, node, member, span)?;
        Ok(member)
    }

    pub fn find_class(&mut self, from: Option<ScopeId>, path: &ast::Path) -> Result<ClassId> {
        let mut member = self.first_of(from.filter(|_| !path.global), path.names[0], path.span)?.member;
        for &name in &path.names[1..] {
            member = self.member_of(member, name, path.span)?;
        }
        as_class(member, path)
    }

    /// The name of a base class cannot be inherited, and no part of it can be replaceable.
    pub(super) fn find_base(&mut self, scope: ScopeId, path: &ast::Path) -> Result<ClassId> {
        let bases = std::mem::take(&mut self[scope].bases);
        let first = self.first_of(Some(scope).filter(|_| !path.global), path.names[0], path.span);
        self[scope].bases = bases;
        let mut member = first?.member;
        self.check_base_name(member, path)?;
        for &name in &path.names[1..] {
            member = self.member_of(member, name, path.span)?;
            self.check_base_name(member, path)?;
        }
        as_class(member, path)
    }

    /// The `inner` element that an `outer` one stands for; any other element itself.
    pub fn follow_outer(&mut self, member: Member) -> Result<Member> {
        let (name, node) = match member {
            Member::Component(id) if self[id].outer => (self[id].name(), Some(self[id].node)),
            Member::Class(id) if self[id].outer => (self[id].name, self[id].parent.map(|scope| self[scope].node)),
            _ => return Ok(member),
        };
        let mut next = node.and_then(|node| self[node].parent);
        while let Some(node) = next.filter(|&node| self[node].mode == Mode::Model) {
            match (member, self.member(node, name)?) {
                (Member::Component(_), Some(inner @ Member::Component(id)))
                    if self[id].inner && self.is_present(id)? =>
                {
                    return Ok(inner);
                }
                (Member::Class(_), Some(inner @ Member::Class(id))) if self[id].inner => return Ok(inner),
                _ => next = self[node].parent,
            }
        }
        match member {
            Member::Component(id) if self[id].inner && node == self.root => Ok(member),
            Member::Component(id) => self.add_inner(id).map(Member::Component),
            Member::Class(id) if self.form(id)?.partial => {
                Err(error(format!("the `outer` class `{name}` has no `inner`"), self[id].span(), "declared here"))
            }
            Member::Class(_) => Ok(member),
        }
    }

    /// The function that a class holds under a name, such as `equalityConstraint`.
    pub fn local_class(&mut self, class: ClassId, name: &str) -> Result<Option<ClassId>> {
        let form = self.form(class)?;
        if !matches!(self[form.target].definition.map(|class| &class.kind), Some(ClassKind::Long { .. })) {
            return Ok(None);
        }
        let node = self.package(form.target)?;
        if let Some(Member::Class(id)) = self.member(node, Name::new(name))? {
            return Ok(Some(id));
        }
        match &self[self[node].scopes[0]].simple_base {
            Some((base, _)) if form.base != Base::Composite => self.local_class(*base, name),
            _ => Ok(None),
        }
    }
}

fn as_class(member: Member, path: &ast::Path) -> Result<ClassId> {
    match member {
        Member::Class(id) => Ok(id),
        Member::Component(_) => {
            Err(error(format!("`{path}` is a component, not a class"), path.span, "a class is needed"))
        }
    }
}
