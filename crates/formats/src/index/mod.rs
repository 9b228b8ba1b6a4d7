//! A spatial index that is stored beside a Parquet file, as `FILE.kidx`.
//!
//! | Bytes | What, all numbers little-endian |
//! |---|---|
//! | 8 | `KELIRIDX` |
//! | 8 each | the version (1), the column, the node size, the entries, and the source's length, time and footer hash |
//! | 8 | the XXH64 of all that |
//! | the tree | see [`PackedTree`] |
//! | 8 for each block of the tree | its XXH64, seeded from the header and the block's number |
//!
//! A search reads and verifies only the blocks that it visits, so its cost does not grow with the file.

mod blocks;
mod header;
mod record;
mod write;

use std::fs::File;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use kelir_core::Context;
use kelir_geometry::join::IndexMode;
use kelir_geometry::{Bounds, PackedTree};

use self::blocks::{Blocks, unreadable};
use self::header::{Fingerprint, Header};
pub(crate) use self::record::IndexRecorder;
pub(crate) use self::write::write;
use crate::input::Input;

/// More rows than this are spread over all pages, so a scan is faster than selecting them.
const MAX_ROWS: usize = 50_000;

fn path_for(source: &Path) -> PathBuf {
    source.with_added_extension("kidx")
}

fn mode_of(context: &Context) -> IndexMode {
    context.registry().extensions().last().copied().unwrap_or_default()
}

pub(crate) struct StoredIndex {
    pub column: usize,
    header: Header,
    file: File,
    is_damaged: AtomicBool,
    max_rows: usize,
    warn: Box<dyn Fn(&str) + Send + Sync>,
}

impl std::fmt::Debug for StoredIndex {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.header.fmt(f)
    }
}

impl StoredIndex {
    /// Opens the index beside `source`, if there is one that is up to date and `context` allows its use.
    pub fn beside(source: &Path, input: &Input, context: &Context) -> Option<Self> {
        let mode = mode_of(context);
        let path = path_for(source);
        let on_warning = context.warning_handler();
        let file = match File::open(&path) {
            _ if !matches!(mode, IndexMode::Auto | IndexMode::Stored | IndexMode::Saved) => return None,
            Err(error) if error.kind() == ErrorKind::NotFound => return None,
            opened => opened,
        };
        let warn = move |cause: &str| {
            on_warning(&format!("{} is not used, because {cause}; run kelir index again", path.display()))
        };
        let fitting = file.map_err(unreadable).and_then(|file| {
            let header = Header::read(&file)?;
            let now = Fingerprint::of(source, input).map_err(|error| error.to_string())?;
            if header.source == now { Ok((header, file)) } else { Err("its file has changed".to_owned()) }
        });
        let (header, file) = fitting.map_err(|cause| warn(&cause)).ok()?;
        Some(Self {
            column: header.column,
            is_damaged: AtomicBool::new(false),
            max_rows: if mode == IndexMode::Stored { usize::MAX } else { MAX_ROWS },
            header,
            file,
            warn: Box::new(warn),
        })
    }

    /// Warns once, and keeps later searches from using the index.
    fn give_up(&self, cause: &str) {
        if !self.is_damaged.swap(true, Relaxed) {
            (self.warn)(cause);
        }
    }

    /// The rows that may intersect one of `windows`, in order. `None` if they are too many, or the index
    /// cannot be read; the caller then scans the file.
    pub fn search(&self, windows: &[Bounds]) -> Option<Vec<u32>> {
        if self.is_damaged.load(Relaxed) {
            return None;
        }
        let tree: &PackedTree = &self.header.tree;
        let blocks = Blocks::new(&self.file, &self.header);
        let read = |range| blocks.read(range).map_err(|cause| self.give_up(&cause)).ok();
        let mut rows = Vec::new();
        for window in windows {
            tree.search(&read, window, &mut |row| {
                rows.push(row);
                rows.len() <= self.max_rows
            })?;
        }
        rows.sort_unstable();
        rows.dedup();
        Some(rows)
    }
}
