//! Telling a file that quotes its cells from one in which a quote is only text.
//!
//! In an export that never quotes, a cell may start with a quotation mark, and one further down end with an
//! inch mark. Taken for a pair, they would make one cell of all the rows between them.

use std::ops::Range;

use kelir_core::Result;

use super::Table;
use super::records::{Cell, Records};
use super::survey::Survey;

/// Counts of the records in which quotes enclose a separator or a line end.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct QuoteEvidence {
    /// Records whose lines are mostly full rows if the quotes are ignored.
    stray: usize,
    /// Records that need their quotes.
    paired: usize,
}

impl QuoteEvidence {
    /// Weighs `text`, which must be whole records that parse with quotes.
    pub fn of(table: &Table, text: &[u8]) -> Self {
        let separator = table.dialect.separator;
        let encloses_mark =
            |cell: &Cell<'_>| cell.quoted && memchr::memchr3(separator, b'\n', b'\r', cell.bytes).is_some();
        let is_row = |line: &&[u8]| memchr::memchr_iter(separator, line).count() + 1 == table.width;
        let mut evidence = Self::default();
        let mut records = Records::new(text, table.dialect);
        let mut cells = Vec::new();
        let mut start = 0;
        while records.next(&mut cells) == Ok(true) {
            if cells.iter().any(encloses_mark) {
                let lines = text[start..records.at].split(|byte| matches!(byte, b'\n' | b'\r'));
                let lines = lines.filter(|line| !line.is_empty());
                // Stray quotes do not enclose every value of a full row, so Kelir's writer quotes all values of a
                // row that would be ambiguous.
                let is_fully_quoted = cells.len() == table.width
                    && cells.iter().all(|cell| cell.quoted || cell.bytes.is_empty());
                if !is_fully_quoted && 2 * lines.clone().filter(is_row).count() > lines.count() {
                    evidence.stray += 1;
                } else {
                    evidence.paired += 1;
                }
            }
            cells.clear();
            start = records.at;
        }
        evidence
    }

    pub fn merge(&mut self, other: Self) {
        self.stray += other.stray;
        self.paired += other.paired;
    }
}

/// Surveys the `rows` with quotes, or without them if only that gives whole rows, and sets the table's dialect
/// to match. `None` if they are not UTF-8.
pub(super) fn survey_either_way(table: &mut Table, rows: Range<u64>) -> Result<Option<Survey>> {
    let quoted = Survey::of(table, rows.clone());
    let is_in_doubt = match &quoted {
        Ok(Some(survey)) => survey.quotes.stray > survey.quotes.paired,
        Ok(None) => false,
        Err(_) => true,
    };
    if !is_in_doubt {
        return quoted;
    }
    let unquoted =
        Table { input: table.input.clone(), dialect: table.dialect.without_quotes(), width: table.width };
    match Survey::of(&unquoted, rows) {
        // After an error, short rows may well be the lines of quoted cells in a damaged file.
        Ok(Some(survey)) if quoted.is_ok() || survey.short_rows == 0 => {
            *table = unquoted;
            Ok(Some(survey))
        }
        Ok(None) => Ok(None),
        _ => quoted,
    }
}
