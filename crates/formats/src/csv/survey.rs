//! The survey: a parallel first pass over the whole file, which splits it into chunks and infers column types.

use std::collections::BTreeSet;
use std::ops::Range;

use kelir_core::Result;
use kelir_geometry::encoding::wkt;
use rayon::prelude::*;

use super::quotes::QuoteEvidence;
use super::records::{Dialect, last_record_end};
use super::{Rows, Table};
use crate::columns::{MAX_ROW_BYTES, too_large};
use crate::input::Input;
use crate::text::{TypeCandidates, line_at, line_ends};

const CHUNK_BYTES: u64 = 1 << 20;

/// Whole rows that one worker reads.
#[derive(Debug, Clone)]
pub(super) struct Chunk {
    pub bytes: Range<u64>,
    pub rows: usize,
    /// The line ends between the start of the first chunk and this one.
    pub lines_before: usize,
}

#[derive(Debug, Clone)]
pub(super) struct ColumnSurvey {
    pub fit: TypeCandidates,
    pub values: usize,
    pub bytes: usize,
    pub geometries: usize,
    pub srids: BTreeSet<i32>,
    /// The number of values that are not numeric. `first_word` has the row offset and the text of the first.
    pub words: usize,
    pub first_word: Option<(u64, String)>,
}

impl ColumnSurvey {
    #[inline]
    fn add(&mut self, value: &[u8], position: impl FnOnce() -> u64) {
        self.fit.add(value);
        self.values += 1;
        self.bytes += value.len();
        // Hexadecimal WKB starts with a zero, so it is never taken for a number.
        if !self.fit.is_text() {
            return;
        }
        if let Some(srid) = wkt::recognize(value) {
            self.geometries += 1;
            self.srids.extend(srid);
        }
        if !value.iter().all(|byte| byte.is_ascii_digit() || b".,-".contains(byte)) {
            self.words += 1;
            self.first_word
                .get_or_insert_with(|| (position(), format!("{:.40}", String::from_utf8_lossy(value))));
        }
    }
}

pub(super) struct Survey {
    pub chunks: Vec<Chunk>,
    pub short_rows: usize,
    pub columns: Vec<ColumnSurvey>,
    pub quotes: QuoteEvidence,
    lines: usize,
}

impl Survey {
    fn new(width: usize) -> Self {
        let column = ColumnSurvey {
            fit: TypeCandidates::ANY,
            values: 0,
            bytes: 0,
            geometries: 0,
            srids: BTreeSet::new(),
            words: 0,
            first_word: None,
        };
        Self {
            chunks: Vec::new(),
            short_rows: 0,
            columns: vec![column; width],
            quotes: QuoteEvidence::default(),
            lines: 0,
        }
    }

    /// `None` if the `rows` are not UTF-8.
    pub fn of(table: &Table, rows: Range<u64>) -> Result<Option<Self>> {
        let mut next = rows.start;
        let chunks = std::iter::from_fn(|| {
            (next < rows.end).then(|| {
                let start = std::mem::replace(&mut next, u64::MAX);
                let text = next_chunk(&table.input, table.dialect, start..rows.end)?;
                next = start + text.len() as u64;
                Ok((start, text))
            })
        });
        let surveyed = chunks.enumerate().par_bridge().map(|(i, chunk): (usize, Result<_>)| {
            (
                i,
                chunk.and_then(|(start, text)| {
                    std::str::from_utf8(&text)
                        .is_ok()
                        .then(|| Self::of_chunk(table, start, &text))
                        .transpose()
                }),
            )
        });
        let mut parts: Vec<_> = surveyed.collect();
        // In order, so that the error reported is the first in the file.
        parts.sort_by_key(|(i, _)| *i);
        let parts = parts.into_iter().map(|(_, part)| part).collect::<Result<Option<Vec<_>>>>()?;
        Ok(parts.map(|parts| parts.into_iter().fold(Self::new(table.width), Self::merge)))
    }

    fn of_chunk(table: &Table, start: u64, text: &[u8]) -> Result<Self> {
        let mut survey = Self::new(table.width);
        let mut rows = Rows::new(table, start, text);
        let mut count = 0;
        while rows.fill()? {
            count += rows.len();
            for (i, column) in survey.columns.iter_mut().enumerate() {
                for (row, cell) in rows.column(i).enumerate() {
                    if let Some(value) = cell.value() {
                        column.add(value, || rows.position(row));
                    }
                }
            }
        }
        survey.chunks.push(Chunk { bytes: start..start + text.len() as u64, rows: count, lines_before: 0 });
        let lines = line_ends(text);
        // A stray quote that passes for a pair leaves fewer rows than lines, or a row that is short.
        let has_open_line = !matches!(text.last(), Some(b'\n' | b'\r'));
        if table.dialect.may_lack_quotes() && (count < lines + usize::from(has_open_line) || rows.short > 0) {
            survey.quotes = QuoteEvidence::of(table, text);
        }
        Ok(Self { short_rows: rows.short, lines, ..survey })
    }

    fn merge(mut self, other: Self) -> Self {
        self.chunks.extend(other.chunks.into_iter().map(|chunk| Chunk { lines_before: self.lines, ..chunk }));
        self.lines += other.lines;
        self.short_rows += other.short_rows;
        self.quotes.merge(other.quotes);
        for (own, more) in self.columns.iter_mut().zip(other.columns) {
            own.fit.merge(more.fit);
            own.values += more.values;
            own.bytes += more.bytes;
            own.geometries += more.geometries;
            own.srids.extend(more.srids);
            own.words += more.words;
            own.first_word = own.first_word.take().or(more.first_word);
        }
        self
    }
}

/// The next chunk of whole records from `rest`. A chunk grows beyond its usual size to hold one long record.
pub(super) fn next_chunk(input: &Input, dialect: Dialect, rest: Range<u64>) -> Result<bytes::Bytes> {
    let mut length = CHUNK_BYTES;
    loop {
        let text = input.read(rest.start..rest.end.min(rest.start + length))?;
        if rest.start + length >= rest.end {
            return Ok(text);
        }
        // Not between the two bytes of a line end, which would then count twice.
        if let Some(end) = last_record_end(text.strip_suffix(b"\r").unwrap_or(&text), dialect) {
            return Ok(text.slice(..end));
        }
        if length >= MAX_ROW_BYTES {
            let place = format!("line {}", line_at(input, rest.start)?);
            return Err(input.error_at(place, format_args!("{}; is a quote not closed?", too_large())));
        }
        length *= 2;
    }
}
