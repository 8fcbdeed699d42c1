//! The binary and the library, as users meet them.

mod api;
mod events;
mod joined;
mod launch;
mod libraries;
mod mechanisms;
mod models;
mod simulate;
mod support;
mod sweep;
mod units;
