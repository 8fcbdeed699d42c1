//! The native part of the Python package. Users see only what `python/flowjump` builds on it.

mod command;
mod context;
mod events;
mod extension;
mod model;
mod results;
mod running;
mod settings;
mod statistics;

use pyo3::prelude::*;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

#[pymodule]
mod _native {
    use pyo3::prelude::*;

    #[pymodule_export]
    use crate::{
        command::main,
        context::{Key, Variable, cancel, draw_seed, new_key, now, read},
        extension::{after, before, input, on, on_change, on_crossing, on_error, time_span, variable},
        model::{Model, load, unpack_model},
        results::Results,
        running::run,
        statistics::TimeWeighted,
    };

    #[pymodule_init]
    fn init(module: &Bound<'_, PyModule>) -> PyResult<()> {
        module.add("__version__", env!("CARGO_PKG_VERSION"))
    }
}
