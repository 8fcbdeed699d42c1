//! What external functions may see of the world, and the objects that they keep between calls.

use std::path::{Path, PathBuf};
use std::sync::Arc;

/// Receives each line that a model prints, without its line end.
pub type Printer = Arc<dyn Fn(&str) + Send + Sync>;

#[derive(Clone, Default)]
pub struct HostConfig {
    /// For `modelica://` URIs: each top-level package, and the folder that holds its `package.mo` or its one file.
    pub libraries: Vec<(String, PathBuf)>,
    /// Folders searched for the top-level packages that are not in `libraries`.
    pub library_path: Vec<PathBuf>,
    /// Lets a model run commands, and change files outside the working folder.
    pub allow_system: bool,
    /// Without one, printed lines are dropped.
    pub printer: Option<Printer>,
}

/// One per translation or run. A handle is good only in the host that made it, and in later clones of that host.
#[derive(Clone, Default)]
pub struct Host {
    config: HostConfig,
}

impl Host {
    pub fn new(config: HostConfig) -> Self {
        Self { config }
    }

    /// Makes `modelica://name/…` refer to `folder`.
    pub fn add_library(&mut self, name: &str, folder: &Path) {
        self.config.libraries.retain(|(known, _)| known != name);
        self.config.libraries.push((name.to_owned(), folder.to_owned()));
    }

    pub fn config(&self) -> &HostConfig {
        &self.config
    }
}
