//! The rows of a table that its files' stored indexes find.

use std::sync::OnceLock;

use kelir_core::plugin::{Part, Range};

use super::{Group, ParquetTable, ReadMode};
use crate::columns::windows;
use crate::index::StoredIndex;

/// About the size of a page, all of which is decoded for any row in it.
const PAGE_ROWS: f64 = 16_000.0;

impl Group {
    pub(super) fn index_on(&self, column: usize) -> Option<&StoredIndex> {
        self.file.index.as_ref().filter(|index| index.column == self.positions[column])
    }
}

impl ParquetTable {
    /// A file whose index is missing, damaged or no help is read whole. `None` if all are.
    pub(super) fn searched(&self, column: usize, boxes: &[Vec<Range>]) -> Option<Self> {
        let windows = windows(boxes)?;
        let mut groups = Vec::new();
        let mut parts = Vec::new();
        let mut passed_over = 0.0;
        let mut found = None;
        let mut first_row = 0;
        let mut has_helped = false;
        for (group, part) in self.groups.iter().zip(&self.parts) {
            if group.number == 0 {
                found = group.index_on(column).and_then(|index| index.search(&windows));
                first_row = 0;
            }
            let rows = first_row..first_row + part.rows as u32;
            first_row = rows.end;
            let own = |all: &Vec<u32>| {
                all[all.partition_point(|&row| row < rows.start)..all.partition_point(|&row| row < rows.end)]
                    .iter()
                    .map(|row| row - rows.start)
                    .collect()
            };
            let group = Group {
                mode: found.as_ref().map(own).map_or(ReadMode::Lazy, ReadMode::Selected),
                ..group.clone()
            };
            let chosen = group.mode.chosen().map_or(part.rows, |chosen| chosen.len() as f64);
            has_helped |= found.is_some();
            if chosen > 0.0 {
                passed_over += (chosen * PAGE_ROWS).min(part.rows) - chosen;
                parts.push(Part::new(chosen, part.ranges.clone()));
                groups.push(group);
            }
        }
        let mut estimate = self.estimate.with_rows(parts.iter().map(|part| part.rows).sum());
        estimate.passed_over = passed_over;
        let cached = vec![OnceLock::new(); self.cached.len()];
        has_helped.then(|| Self {
            name: self.name.clone(),
            schema: self.schema.clone(),
            groups,
            parts,
            estimate,
            cached,
        })
    }
}
