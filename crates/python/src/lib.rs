//! The native part of the Python package. Users see only what `python/flowjump` builds on it.

mod context;
mod events;
mod extension;
