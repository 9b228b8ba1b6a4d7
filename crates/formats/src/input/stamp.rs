//! How a change to a file is noticed.

use std::fs::Metadata;
use std::time::SystemTime;

/// A file's length, and when it was last written.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct FileStamp {
    len: u64,
    modified: Option<SystemTime>,
}

impl FileStamp {
    pub fn of(metadata: &Metadata) -> Self {
        Self { len: metadata.len(), modified: metadata.modified().ok() }
    }
}
