//! Internal to flowjump: from Modelica classes to a flat model.

pub mod connections;
mod library;
mod units;

use flowjump_externals::Host;
use flowjump_model::FlatModel;
use flowjump_syntax::{Diagnostic, Name, Result};

pub use library::{ClassInfo, Library};
pub use units::check_units;

pub struct Flattened {
    pub model: FlatModel,
    pub warnings: Vec<Diagnostic>,
}

/// Flattens the class with the full name `model`. An override is a name such as `ball[2].e` or `x.start` with the
/// text of an expression. `host` learns where the libraries' resources are.
pub fn flatten(library: &Library, model: &str, overrides: &[(String, String)], host: &mut Host) -> Result<Flattened> {
    let _ = (library, overrides, host);
    Err(Diagnostic::unsupported(format!("`{model}` cannot be flattened")))
}

/// The identifiers of a dotted name. A dot within quotes separates none.
fn split_name(full_name: &str) -> Vec<Name> {
    let mut is_quoted = false;
    let is_separator = |character| {
        is_quoted ^= character == '\'';
        character == '.' && !is_quoted
    };
    full_name.strip_prefix('.').unwrap_or(full_name).split(is_separator).map(Name::new).collect()
}
