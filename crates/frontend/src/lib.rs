//! Internal to flowjump: from Modelica classes to a flat model.

pub mod connections;
mod flat;
mod instance;
mod library;
mod rules;
mod typing;
mod units;

use std::path::Path;

use flowjump_externals::Host;
use flowjump_model::FlatModel;
use flowjump_syntax::{Diagnostic, Name, Result, parse_expression};

use instance::{Flattener, Overrides};

pub use library::{ClassInfo, Library};
pub use units::check_units;

pub struct Flattened {
    pub model: FlatModel,
    pub warnings: Vec<Diagnostic>,
}

/// Flattens the class with the full name `model`. An override is a name such as `ball[2].e` or `x.start` with the
/// text of an expression. `host` learns where the libraries' resources are.
pub fn flatten(library: &Library, model: &str, overrides: &[(String, String)], host: &mut Host) -> Result<Flattened> {
    let parse = |(name, text): &(String, String)| {
        parse_expression(&library.register(Path::new(&format!("<{name}>")), text.clone()))
    };
    let values = overrides.iter().map(parse).collect::<Result<Vec<_>>>()?;
    let mut settings = Overrides::default();
    overrides.iter().zip(&values).for_each(|((name, _), value)| settings.add(name, value));
    let mut flattener = Flattener::new(library, host, settings);
    if let Err(mut error) = flattener.flatten(model) {
        // What a library has renamed is the likely cause.
        for warning in flattener.top_level_conversions() {
            error.notes.push(warning.message);
            error.hints.extend(warning.hints);
        }
        return Err(error);
    }
    Ok(Flattened { model: flattener.model, warnings: flattener.warnings })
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
