//! Tests of the front end on generated text. Written models are in `crates/flowjump/tests/models`.

mod limits;
mod work;

use std::path::Path;

use flowjump_externals::{Host, HostConfig};
use flowjump_frontend::{Library, flatten};
use flowjump_model::FlatModel;
use flowjump_syntax::Result;

fn flatten_text(body: &str) -> Result<FlatModel> {
    let mut library = Library::new(Vec::new());
    library.add_text(Path::new("M.mo"), format!("model M {body} end M;"))?;
    Ok(flatten(&library, "M", &[], &mut Host::new(HostConfig::default()))?.model)
}
