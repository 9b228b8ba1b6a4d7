//! A first pass over the whole file, in parallel: where it can be cut, and what each column holds.

use std::collections::BTreeSet;
use std::ops::Range;

use kelir_core::Result;
use kelir_geometry::encoding::wkt;
use rayon::prelude::*;

use super::records::last_record_end;
use super::{Rows, Table};
use crate::cell::Fit;

const CHUNK_BYTES: u64 = 1 << 20;

#[derive(Debug, Clone)]
pub(super) struct ColumnSurvey {
    pub fit: Fit,
    pub values: usize,
    pub bytes: usize,
    pub geometries: usize,
    pub srids: BTreeSet<i32>,
}

pub(super) struct Survey {
    pub chunks: Vec<Range<u64>>,
    pub rows: usize,
    pub short_rows: usize,
    pub is_utf8: bool,
    pub columns: Vec<ColumnSurvey>,
}

impl Survey {
    fn new(width: usize) -> Self {
        let column =
            ColumnSurvey { fit: Fit::ANY, values: 0, bytes: 0, geometries: 0, srids: BTreeSet::new() };
        Self { chunks: Vec::new(), rows: 0, short_rows: 0, is_utf8: true, columns: vec![column; width] }
    }

    pub fn of(table: &Table, start: u64) -> Result<Self> {
        let mut next = start;
        let chunks = std::iter::from_fn(|| {
            (next < table.input.len()).then(|| {
                let start = std::mem::replace(&mut next, u64::MAX);
                let text = next_chunk(table, start)?;
                next = start + text.len() as u64;
                Ok((start, text))
            })
        });
        let surveyed = chunks.enumerate().par_bridge().map(|(i, chunk): (usize, Result<_>)| {
            (i, chunk.and_then(|(start, text)| Self::of_chunk(table, start, &text)))
        });
        let mut parts: Vec<_> = surveyed.collect();
        // In order, so that the fault reported is the first in the file.
        parts.sort_by_key(|(i, _)| *i);
        parts.into_iter().try_fold(Self::new(table.width), |all, (_, part)| Ok(all.merge(part?)))
    }

    fn of_chunk(table: &Table, start: u64, text: &[u8]) -> Result<Self> {
        let (mut survey, mut rows) = (Self::new(table.width), Rows::new(table, start, text));
        while rows.fill()? {
            survey.rows += rows.len();
            for (i, column) in survey.columns.iter_mut().enumerate() {
                for value in rows.column(i).filter_map(|cell| cell.value()) {
                    column.fit.add(value);
                    column.values += 1;
                    column.bytes += value.len();
                    if let Some(srid) = wkt::recognize(value) {
                        column.geometries += 1;
                        column.srids.extend(srid);
                    }
                }
            }
        }
        survey.chunks.push(start..start + text.len() as u64);
        Ok(Self { short_rows: rows.short, is_utf8: std::str::from_utf8(text).is_ok(), ..survey })
    }

    fn merge(mut self, other: Self) -> Self {
        self.chunks.extend(other.chunks);
        self.rows += other.rows;
        self.short_rows += other.short_rows;
        self.is_utf8 &= other.is_utf8;
        for (own, more) in self.columns.iter_mut().zip(other.columns) {
            own.fit.merge(more.fit);
            own.values += more.values;
            own.bytes += more.bytes;
            own.geometries += more.geometries;
            own.srids.extend(more.srids);
        }
        self
    }
}

/// Whole records from `start` on; more than the usual size if one record is that long.
fn next_chunk(table: &Table, start: u64) -> Result<bytes::Bytes> {
    let mut length = CHUNK_BYTES;
    loop {
        let text = table.input.read(start..start + length)?;
        if start + length >= table.input.len() {
            return Ok(text);
        }
        if let Some(end) = last_record_end(&text, table.separator) {
            return Ok(text.slice(..end));
        }
        length *= 2;
    }
}
