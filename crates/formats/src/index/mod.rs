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
//! A block is checked when it is first read, so a small search of a large index stays small.

mod header;
mod mapped;
mod record;
mod write;

use std::fs::File;
use std::io::ErrorKind;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use kelir_core::Context;
use kelir_geometry::join::IndexMode;
use kelir_geometry::{Bounds, PackedTree};

use self::header::{BLOCK, Fingerprint, HEADER, Header};
use self::mapped::Mapped;
pub(crate) use self::record::Recorder;
pub(crate) use self::write::write;
use crate::input::Input;

/// More rows than this are spread over all pages, and a scan is quicker than choosing them.
const MOST_ROWS: usize = 50_000;

const CHANGED: &str = "it has changed";

fn path_for(source: &Path) -> PathBuf {
    source.with_added_extension("kidx")
}

fn mode_of(context: &Context) -> IndexMode {
    context.registry().extensions().last().copied().unwrap_or_default()
}

pub(crate) struct StoredIndex {
    pub column: usize,
    header: Header,
    file: Mapped,
    is_checked: Vec<AtomicBool>,
    is_damaged: AtomicBool,
    most_rows: usize,
    warn: Box<dyn Fn(&str) + Send + Sync>,
}

impl std::fmt::Debug for StoredIndex {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.header.fmt(f)
    }
}

impl StoredIndex {
    /// The index beside `source`, if it has one that fits it as it is now and `context` allows one.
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
        let opened = file.and_then(Mapped::new).map_err(|error| format!("it cannot be read: {error}"));
        let fitting = opened.and_then(|file| {
            let header = file.read(Header::read).ok_or(CHANGED)??;
            let now = Fingerprint::of(source, input).map_err(|error| error.to_string())?;
            if header.source == now { Ok((header, file)) } else { Err("its file has changed".to_owned()) }
        });
        let (header, file) = fitting.map_err(|cause| warn(&cause)).ok()?;
        Some(Self {
            column: header.column,
            is_checked: (0..header.tree.bytes().div_ceil(BLOCK)).map(|_| AtomicBool::new(false)).collect(),
            is_damaged: AtomicBool::new(false),
            most_rows: if mode == IndexMode::Stored { usize::MAX } else { MOST_ROWS },
            header,
            file,
            warn: Box::new(warn),
        })
    }

    fn give_up<T>(&self, cause: &str) -> Option<T> {
        if !self.is_damaged.swap(true, Relaxed) {
            (self.warn)(cause);
        }
        None
    }

    fn checked<'a>(&self, file: &'a [u8], range: Range<usize>) -> Option<&'a [u8]> {
        let (tree, sums) = file[HEADER..].split_at(self.header.tree.bytes());
        for block in range.start / BLOCK..range.end.div_ceil(BLOCK) {
            if !self.is_checked[block].load(Relaxed) {
                let bytes = &tree[block * BLOCK..tree.len().min((block + 1) * BLOCK)];
                if sums[8 * block..][..8] != self.header.sum_of(block, bytes) {
                    return self.give_up("it is damaged");
                }
                self.is_checked[block].store(true, Relaxed);
            }
        }
        tree.get(range)
    }

    /// The rows that may meet one of `windows`, in order. `None` if they are too many, or it is damaged.
    pub fn search(&self, windows: &[Bounds]) -> Option<Vec<u32>> {
        self.file.read(|file| self.search_in(file, windows)).unwrap_or_else(|| self.give_up(CHANGED))
    }

    fn search_in(&self, file: &[u8], windows: &[Bounds]) -> Option<Vec<u32>> {
        let (tree, mut rows): (&PackedTree, _) = (&self.header.tree, Vec::new());
        for window in windows {
            let read = |range| self.checked(file, range).filter(|_| !self.is_damaged.load(Relaxed));
            tree.search(&read, window, &mut |row| {
                rows.push(row);
                rows.len() <= self.most_rows
            })?;
        }
        rows.sort_unstable();
        rows.dedup();
        Some(rows)
    }
}
