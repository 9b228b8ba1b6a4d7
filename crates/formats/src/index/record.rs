//! An index that is built from what a query reads anyway.

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use kelir_core::Context;
use kelir_geometry::Bounds;
use kelir_geometry::join::IndexMode;

use super::header::Fingerprint;
use super::{mode_of, write};
use crate::input::Input;

const NODE_SIZE: usize = 16;

type Groups = Vec<Option<Vec<Bounds>>>;

/// Collects the bounding boxes of each row group, and saves the index once it has them all.
pub(crate) struct IndexRecorder {
    path: PathBuf,
    source: Fingerprint,
    /// The column that was read first, and its boxes by row group. No groups once it is saved.
    recorded: Mutex<(Option<usize>, Groups)>,
    on_warning: Arc<dyn Fn(&str) + Send + Sync>,
}

impl fmt::Debug for IndexRecorder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.path.fmt(f)
    }
}

impl IndexRecorder {
    /// `None` unless `context` asks for indexes to be saved.
    pub fn new(
        path: &Path,
        input: &Input,
        groups: usize,
        context: &Context,
    ) -> kelir_core::Result<Option<Self>> {
        if mode_of(context) != IndexMode::Saved {
            return Ok(None);
        }
        let source = Fingerprint::of(path, input)?;
        let recorded = Mutex::new((None, vec![None; groups]));
        Ok(Some(Self { path: path.to_owned(), source, recorded, on_warning: context.warning_handler() }))
    }

    /// The query does not need the index, so a failure to save it is only a warning.
    pub fn add(&self, column: usize, group: usize, boxes: Vec<Bounds>) {
        let all: Vec<Bounds> = {
            let (chosen, groups) = &mut *self.recorded.lock().unwrap_or_else(PoisonError::into_inner);
            if groups.is_empty() || *chosen.get_or_insert(column) != column {
                return;
            }
            groups[group] = Some(boxes);
            if groups.iter().any(Option::is_none) {
                return;
            }
            std::mem::take(groups).into_iter().flatten().flatten().collect()
        };
        if let Err(error) = write::save(&self.path, self.source, column, &all, NODE_SIZE) {
            (self.on_warning)(&format!("no index was saved: {error}"));
        }
    }
}
