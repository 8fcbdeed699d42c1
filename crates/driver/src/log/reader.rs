//! Reads an event log back, one record at a time.

use std::fs::File;
use std::io::{BufRead, BufReader, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use serde::Deserialize;

use super::{FORMAT_VERSION, Record};
use crate::error::Error;
use crate::text::unreadable;

const LINE_MEGABYTES: u64 = 256;

/// The records of a log file. A last line that was cut off, as a killed run leaves it, is passed over.
pub struct Reader {
    path: PathBuf,
    file: BufReader<File>,
    text: Vec<u8>,
    line: u64,
    offset: u64,
    cut_off: bool,
    failed: bool,
}

impl Reader {
    /// Opens a log.
    pub fn open(path: impl AsRef<Path>) -> Result<Self, Error> {
        let path = path.as_ref().to_owned();
        let file = BufReader::with_capacity(1 << 16, File::open(&path).map_err(|cause| unreadable(&path, cause))?);
        Ok(Self { path, file, text: Vec::new(), line: 0, offset: 0, cut_off: false, failed: false })
    }

    /// Whether the log has turned out to end in the middle of a record.
    pub fn is_cut_off(&self) -> bool {
        self.cut_off
    }

    /// Where the next record is.
    pub(super) fn offset(&self) -> u64 {
        self.offset
    }

    /// Reads a record again.
    pub(super) fn record_at(&mut self, offset: u64) -> Result<Record<'static>, Error> {
        self.offset = self.file.seek(SeekFrom::Start(offset)).map_err(|cause| unreadable(&self.path, cause))?;
        self.read()?.ok_or_else(|| self.error("the log changed while it was read"))
    }

    pub(super) fn error(&self, message: impl std::fmt::Display) -> Error {
        Error::at_line(&self.path.display().to_string(), self.line, message)
    }

    fn read(&mut self) -> Result<Option<Record<'static>>, Error> {
        loop {
            self.text.clear();
            let length = self.file.by_ref().take(LINE_MEGABYTES << 20).read_until(b'\n', &mut self.text);
            let length = length.map_err(|cause| unreadable(&self.path, cause))? as u64;
            if length == 0 {
                return Ok(None);
            }
            self.line += 1;
            self.offset += length;
            if length == LINE_MEGABYTES << 20 {
                return Err(self.error(format!("this line is longer than the limit of {LINE_MEGABYTES} MB")));
            }
            let text = self.text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&self.text).trim_ascii();
            match serde_json::from_slice::<Record>(text) {
                Ok(record) if record.version <= FORMAT_VERSION => return Ok(Some(record)),
                Err(_) if text.is_empty() => {}
                Err(error) if error.is_eof() && self.line > 1 && !self.text.ends_with(b"\n") => self.cut_off = true,
                other => return Err(self.refusal(text, other.err())),
            }
        }
    }

    fn refusal(&self, text: &[u8], error: Option<serde_json::Error>) -> Error {
        #[derive(Deserialize)]
        struct Versioned {
            version: u32,
        }
        self.error(match (serde_json::from_slice(text), error) {
            (Ok(Versioned { version }), _) if version > FORMAT_VERSION => {
                format!("the log has version {version}, and this release reads up to {FORMAT_VERSION}; update flowjump")
            }
            (_, error) => {
                let problem = error.map(|error| error.to_string().replace(" at line 1 ", " at ")).unwrap_or_default();
                format!("this is no record of an event log, which has one JSON object a line, in UTF-8: {problem}")
            }
        })
    }
}

impl Iterator for Reader {
    type Item = Result<Record<'static>, Error>;

    fn next(&mut self) -> Option<Self::Item> {
        if self.failed {
            return None;
        }
        self.read().inspect_err(|_| self.failed = true).transpose()
    }
}
