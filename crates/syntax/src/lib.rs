//! Source files, spans, the one diagnostic type, and the Modelica parser. Internal to flowjump.

mod diagnostic;
mod nearest;
mod render;
mod source;

pub use diagnostic::{Diagnostic, Label, Result, Severity};
pub use nearest::nearest;
pub use render::Style;
pub use source::{FileId, Location, SourceFile, Sources, Span};
