//! The rows of one chunk, a batch at a time.

use std::fmt::Display;

use kelir_core::plugin::BATCH_ROWS;
use kelir_core::{Error, Result};

use super::Table;
use super::records::{Cell, Records};
use crate::text::{line_at, line_ends};

/// The limit on cells in one batch. Only rows that are far shorter than the header come near it.
const MAX_BATCH_CELLS: usize = 2 << 20;

pub(super) struct Rows<'a> {
    table: &'a Table,
    /// Where the chunk starts in the file.
    offset: u64,
    /// The line on which the chunk starts, once the survey has counted lines.
    pub first_line: Option<usize>,
    /// An offset in the text and the line ends before it, so that many errors need only one pass.
    counted: std::cell::Cell<(usize, usize)>,
    text: &'a [u8],
    records: Records<'a>,
    /// Row after row, each as wide as the table.
    cells: Vec<Cell<'a>>,
    starts: Vec<usize>,
    /// How many rows so far had fewer cells than the header.
    pub short: usize,
}

impl<'a> Rows<'a> {
    pub fn new(table: &'a Table, offset: u64, text: &'a [u8]) -> Self {
        Self {
            table,
            offset,
            first_line: None,
            counted: Default::default(),
            text,
            records: Records::new(text, table.dialect),
            cells: Vec::new(),
            starts: Vec::new(),
            short: 0,
        }
    }

    /// Moves on to the next rows, leaving out blank ones. `false` if there are no more.
    pub fn fill(&mut self) -> Result<bool> {
        self.cells.clear();
        self.starts.clear();
        let width = self.table.width;
        self.cells.reserve((BATCH_ROWS * width).min(MAX_BATCH_CELLS).min(self.text.len()));
        while self.starts.len() < BATCH_ROWS && self.cells.len() < MAX_BATCH_CELLS {
            let start = self.records.at;
            let first = self.cells.len();
            if !self.records.next(&mut self.cells).map_err(|cause| self.error_at(start, "", cause))? {
                break;
            }
            let row = &self.cells[first..];
            match row.iter().rposition(|cell| cell.value().is_some()) {
                None => self.cells.truncate(first),
                Some(last) if last >= width => {
                    let cause = format!(
                        "it has {} cells and the header {width}; put quotes around a cell that holds the separator, \
                         or give the read option separator or header",
                        row.len()
                    );
                    return Err(self.error_at(start, "", cause));
                }
                Some(_) => {
                    self.short += usize::from(row.len() < width);
                    self.cells.resize(first + width, Cell::default());
                    self.starts.push(start);
                }
            }
        }
        Ok(!self.starts.is_empty())
    }

    /// How far into the text the rows so far reach.
    pub fn end(&self) -> usize {
        self.records.at
    }

    /// Goes on from an earlier [`Rows::end`].
    pub fn resume(&mut self, end: usize) {
        self.records.at = end;
    }

    pub fn len(&self) -> usize {
        self.starts.len()
    }

    pub fn column(&self, i: usize) -> impl Iterator<Item = &Cell<'a>> {
        self.cells[i..].iter().step_by(self.table.width)
    }

    /// Where one of the present rows starts in the file.
    pub fn position(&self, row: usize) -> u64 {
        self.offset + self.starts[row] as u64
    }

    /// An error about a cell of one of the present rows.
    pub fn error(&self, row: usize, column: &str, cause: impl Display) -> Error {
        self.error_at(self.starts[row], &format!(", column {column}"), cause)
    }

    fn error_at(&self, start: usize, column: &str, cause: impl Display) -> Error {
        let (counted, ends) = if self.counted.get().0 <= start { self.counted.get() } else { (0, 0) };
        let ends = ends + line_ends(&self.text[counted..start]);
        self.counted.set((start, ends));
        match self
            .first_line
            .map_or_else(|| line_at(&self.table.input, self.offset), Ok)
            .map(|first| first + ends)
        {
            Ok(line) => self.table.input.error_at(format_args!("line {line}{column}"), cause),
            Err(unreadable) => unreadable,
        }
    }
}
