//! How a change to a file is noticed.

use std::fs::Metadata;
use std::time::SystemTime;

/// A file's length, and when it was last written.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct Stamp(u64, Option<SystemTime>);

impl Stamp {
    pub fn of(metadata: &Metadata) -> Self {
        Self(metadata.len(), metadata.modified().ok())
    }
}
