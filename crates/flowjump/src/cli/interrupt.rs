//! Ctrl-C. While results are being made it asks the runs to stop; before that, or a second time, it ends the process.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};

static FLAG: OnceLock<Arc<AtomicBool>> = OnceLock::new();

pub fn listen() {
    // Without a handler, Ctrl-C still ends the process.
    let _ = ctrlc::set_handler(|| {
        if FLAG.get().is_none_or(|flag| flag.swap(true, Ordering::Relaxed)) {
            std::process::exit(super::INTERRUPTED.into());
        }
    });
}

/// From now on, the first Ctrl-C only sets this flag.
pub fn flag() -> Arc<AtomicBool> {
    FLAG.get_or_init(Arc::default).clone()
}
