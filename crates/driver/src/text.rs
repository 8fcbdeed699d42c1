//! Reads a user's text file.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use crate::error::{Error, ErrorKind};

/// The text of a file of at most `megabytes`, with every line end as `\n`.
pub(crate) fn read_text(path: &Path, megabytes: u64) -> Result<String, Error> {
    let (limit, mut bytes) = (megabytes << 20, Vec::new());
    let read = File::open(path).and_then(|file| file.take(limit + 1).read_to_end(&mut bytes));
    if read.map_err(|cause| unreadable(path, cause))? as u64 > limit {
        let message = format!("{} is larger than the limit of {megabytes} MB", path.display());
        return Err(Error::new(ErrorKind::Input, message));
    }
    Ok(encoding_rs::UTF_8.decode(&bytes).0.replace("\r\n", "\n").replace('\r', "\n"))
}

pub(crate) fn unreadable(path: &Path, cause: std::io::Error) -> Error {
    Error::caused(ErrorKind::Input, format!("cannot read {}", path.display()), cause)
}
