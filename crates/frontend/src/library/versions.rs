//! The `version`, `uses` and `conversion` annotations (specification, section 18.8).

use std::sync::Arc;

use flowjump_syntax::ast::{Argument, Class, ExprKind};
use flowjump_syntax::{Diagnostic, Name, Span};

/// An entry of a `uses` annotation.
#[derive(Clone)]
pub struct Use {
    pub library: Name,
    pub version: Arc<str>,
    pub span: Span,
}

fn text(argument: &Argument, name: &str) -> Option<Arc<str>> {
    match &argument.value()?.kind {
        ExprKind::String(text) if *argument.name == *name => Some(text.clone()),
        _ => None,
    }
}

pub fn version(class: &Class) -> Option<Arc<str>> {
    class.annotation().ok()?.iter().find_map(|entry| text(entry, "version"))
}

pub fn uses(class: &Class) -> Vec<Use> {
    let annotation = class.annotation().unwrap_or_default();
    let libraries = annotation.iter().filter(|entry| *entry.name == *"uses").flat_map(|entry| entry.arguments());
    let with_version = |library: &Argument| {
        let version = library.arguments().iter().find_map(|argument| text(argument, "version"))?;
        Some(Use { library: library.name, version, span: library.span })
    };
    libraries.filter_map(with_version).collect()
}

/// The numbers of `4.1.0+maint.om`.
pub fn numbers(version: &str) -> Vec<u64> {
    let main = version.split([' ', '+', '-']).next().unwrap_or_default();
    main.split('.').map_while(|number| number.parse().ok()).collect()
}

/// Higher for a version that better serves one who wants `wanted`: the same, then the same major version, then a
/// library that states no version, and among equals the newest.
pub fn rank(version: &str, wanted: Option<&str>) -> (bool, bool, bool, Vec<u64>) {
    let (have, want) = (numbers(version), wanted.map(numbers));
    let is_same_major = want.as_ref().is_some_and(|want| want.first() == have.first());
    (want.as_ref() == Some(&have), is_same_major, have.is_empty(), have)
}

/// A warning, if `library` is of a later major version than the one used and does not say that this is harmless.
pub fn conversion(used: &Use, library: &Class) -> Option<Box<Diagnostic>> {
    let annotation = library.annotation().ok()?;
    let version = version(library)?;
    let rules = annotation.iter().filter(|entry| *entry.name == *"conversion").flat_map(|entry| entry.arguments());
    let is_harmless = rules.filter_map(|rule| text(rule, "noneFromVersion")).any(|from| from == used.version);
    if is_harmless || numbers(&used.version).first()? >= numbers(&version).first()? {
        return None;
    }
    let Use { library, version: old, span } = used;
    let message = format!("this was written for {library} {old}, and needs converting to {library} {version}");
    Some(
        Diagnostic::warning(message).at(*span, "stated here").hint(format!(
            "flowjump runs no conversion scripts: convert it with another tool, or install {library} {old}"
        )),
    )
}
