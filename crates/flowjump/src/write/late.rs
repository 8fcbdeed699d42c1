//! A file that is created at the first write, so that a run which cannot start leaves the old one as it is.

use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

pub(crate) struct LateFile {
    path: PathBuf,
    file: Option<File>,
}

impl LateFile {
    pub fn new(path: &Path) -> Self {
        Self { path: path.to_owned(), file: None }
    }
}

impl Write for LateFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let written = match &mut self.file {
            Some(file) => file.write(bytes),
            None => File::create(&self.path).and_then(|file| self.file.insert(file).write(bytes)),
        };
        written.map_err(|cause| io::Error::new(cause.kind(), format!("{}: {cause}", self.path.display())))
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
