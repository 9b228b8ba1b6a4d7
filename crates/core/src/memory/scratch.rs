//! Temporary files for spilled rows.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::ops::Range;
use std::path::PathBuf;

use parking_lot::Mutex;

use crate::runtime::Counter;
use crate::{Error, Result};

/// A file for what does not fit in memory. Having no name, it is removed however the process ends.
#[derive(Debug)]
pub struct ScratchFile {
    file: Mutex<File>,
    folder: PathBuf,
    written: Counter,
}

fn unwritable(folder: &std::path::Path, error: io::Error) -> Error {
    Error::Engine(format!(
        "cannot spill to {}: {error}; make room there, choose another spill folder, or raise the memory limit",
        folder.display()
    ))
}

impl ScratchFile {
    pub(super) fn new(folder: PathBuf, written: Counter) -> Result<Self> {
        let file = tempfile::tempfile_in(&folder).map_err(|error| unwritable(&folder, error))?;
        Ok(Self { file: Mutex::new(file), folder, written })
    }

    /// Adds `bytes` at the end, and returns where they are.
    pub fn append(&self, bytes: &[u8]) -> Result<Range<u64>> {
        let mut file = self.file.lock();
        let start = file.seek(SeekFrom::End(0)).and_then(|start| file.write_all(bytes).map(|()| start));
        let start = start.map_err(|error| unwritable(&self.folder, error))?;
        self.written.add(bytes.len());
        Ok(start..start + bytes.len() as u64)
    }

    /// Bytes that were added earlier.
    pub fn read(&self, range: Range<u64>) -> Result<Vec<u8>> {
        let mut bytes = vec![0; range.end.saturating_sub(range.start) as usize];
        let mut file = self.file.lock();
        let read = file.seek(SeekFrom::Start(range.start)).and_then(|_| file.read_exact(&mut bytes));
        read.map(|()| bytes).map_err(|error| {
            Error::Engine(format!("cannot read back what was spilled to {}: {error}", self.folder.display()))
        })
    }
}
