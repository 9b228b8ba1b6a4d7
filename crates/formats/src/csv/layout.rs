//! The separator and the header, from the first records.

use std::ops::Range;

use kelir_core::Result;
use kelir_geometry::encoding::wkt;

use super::records::{Cell, Dialect, Records, TOO_WIDE};
use super::survey::next_chunk;
use crate::ReadOptions;
use crate::input::{BufferedInput, Input};
use crate::text::{float, line_at, text_start};

/// In a tie the earlier wins: a comma is far more often part of a value than a tab is.
const SEPARATORS: [u8; 4] = *b"\t;|,";
/// For a file of one column, whose commas are part of its values.
pub(super) const NO_SEPARATOR: u8 = b'\n';
const SAMPLE_RECORDS: usize = 200;
const MAX_SAMPLE_BYTES: u64 = 64 << 20;

pub(super) struct Layout {
    pub dialect: Dialect,
    /// Whether only the rows can show if quotes enclose cells.
    pub may_lack_quotes: bool,
    /// Blank where a column has no name.
    pub names: Vec<String>,
    pub title_rows: usize,
    /// Whether quotes set the names apart from the rows below, though they look like data.
    pub is_header_quoted: bool,
    /// Where the rows of data are.
    pub rows: Range<u64>,
}

struct Record<'a> {
    cells: Vec<Cell<'a>>,
    start: usize,
    end: usize,
    follows_blank: bool,
}

impl Record<'_> {
    fn values(&self) -> impl Iterator<Item = &[u8]> {
        self.cells.iter().filter_map(Cell::value)
    }

    /// Whether a quote opens a cell and is closed within the record, in whichever dialect it was read.
    fn has_quoted_cell(&self) -> bool {
        let mut from_opening = self.cells.iter().skip_while(|cell| !cell.bytes.starts_with(b"\""));
        self.cells.iter().any(|cell| cell.quoted) || from_opening.any(|cell| cell.bytes.ends_with(b"\""))
    }

    fn has_geometry(&self) -> bool {
        self.values().any(|value| wkt::recognize(value).is_some())
    }

    /// Years make good names, so a few whole numbers do not make a record data. Fractions do.
    fn is_data(&self) -> bool {
        let numbers = || self.values().filter_map(float).filter(|number| number.is_finite());
        self.has_geometry()
            || numbers().count() == self.values().count()
            || numbers().any(|number| number.fract() != 0.0)
    }

    fn is_all_names(&self) -> bool {
        !self.is_data()
            && self.values().filter(|value| float(value).is_some()).count() * 2 < self.values().count()
    }
}

/// The records that are not blank, up to the first that cannot be read.
fn sample(text: &[u8], dialect: Dialect, is_whole: bool) -> Vec<Record<'_>> {
    let mut records = Records::new(text, dialect);
    let mut all = Vec::new();
    let mut follows_blank = false;
    while all.len() < SAMPLE_RECORDS {
        let start = records.at;
        let mut cells = Vec::new();
        let read = records.next(&mut cells);
        if read == Err(TOO_WIDE) {
            // Keep the record, or the file would pass for one column. Its length is zero, so the survey reads it
            // again and reports the error.
            all.push(Record { cells, start, end: start, follows_blank });
            break;
        }
        if read != Ok(true) || (records.at == text.len() && !is_whole) {
            break;
        }
        let record = Record { cells, start, end: records.at, follows_blank };
        follows_blank = record.values().next().is_none();
        if !follows_blank {
            all.push(record);
        }
    }
    all
}

/// How many records are titles above the header.
fn titles(records: &[Record<'_>]) -> usize {
    let filled = |record: &Record<'_>| record.values().count();
    let max = records.iter().map(filled).max().unwrap_or(0);
    // A table saved with its index has no name for the first column.
    let is_full =
        |record: &Record<'_>| filled(record) + usize::from(record.cells[0].value().is_none()) >= max;
    let sparse = records.iter().take_while(|record| filled(record) * 2 <= max && !is_full(record)).count();
    let set_apart = records
        .iter()
        .position(is_full)
        .filter(|&at| records[at].follows_blank && !records[..at].iter().any(Record::is_data));
    set_apart
        .into_iter()
        .chain([sparse])
        .find(|&at| records.get(at).is_some_and(Record::is_all_names))
        .unwrap_or(0)
}

/// For records that were read without quotes: whether their header may be the pieces of quoted cells.
fn is_header_in_quotes(records: &[Record<'_>], titles: usize) -> bool {
    if titles == 0 {
        return records.first().is_some_and(Record::has_quoted_cell);
    }
    records.iter().take(titles + 1).flat_map(Record::values).any(|value| value.contains(&b'"'))
}

/// Scores a separator: the number of records as wide as the header, or 0 if the header has one cell.
fn consistent_rows(table: &[Record<'_>]) -> usize {
    let width = table.first().map_or(0, |header| header.cells.len());
    if width < 2 { 0 } else { table.iter().filter(|record| record.cells.len() == width).count() }
}

/// Where a line starts, counted from 1.
fn start_of_line(input: &Input, line: usize) -> Result<u64> {
    let mut window = BufferedInput::new(input.clone(), BufferedInput::LONG);
    let mut at = text_start(input)?;
    for _ in 1..line {
        let mut next = |at: u64| (at < input.len()).then(|| window.array::<1>(at)).transpose();
        while next(at)?.is_some_and(|[byte]| byte != b'\n' && byte != b'\r') {
            at += 1;
        }
        at += if (next(at)?, next(at + 1)?) == (Some(*b"\r"), Some(*b"\n")) { 2 } else { 1 };
        if at >= input.len() {
            return Err(
                input.error(format!("it ends before line {line}, which the read option header names"))
            );
        }
    }
    Ok(at)
}

/// The offset after skipping `rows` non-blank rows from `start` on.
fn after_rows(input: &Input, mut start: u64, mut rows: usize, dialect: Dialect) -> Result<u64> {
    while rows > 0 {
        if start >= input.len() {
            return Err(input.error("the read option skip leaves out too many rows"));
        }
        let text = next_chunk(input, dialect, start..input.len())?;
        let mut records = Records::new(&text, dialect);
        let mut cells = Vec::new();
        while rows > 0 {
            match records.next(&mut cells) {
                Ok(true) => rows -= usize::from(cells.drain(..).any(|cell| cell.value().is_some())),
                Ok(false) => break,
                Err(cause) => {
                    let line = line_at(input, start + records.at as u64)?;
                    return Err(input.error_at(format_args!("line {line}"), cause));
                }
            }
        }
        start += records.at as u64;
    }
    Ok(start)
}

/// The offset at which the rows end, if the last non-blank `lines` are a footer.
fn end_before_footer(input: &Input, lines: usize, separator: u8) -> Result<u64> {
    let start = input.len().saturating_sub(BufferedInput::LONG);
    let tail = input.read(start..input.len())?;
    let mut rest = &tail[..];
    for _ in 0..lines.min(tail.len()) {
        let last_value = rest.iter().rposition(|byte| !byte.is_ascii_whitespace() && *byte != separator);
        rest = &rest[..last_value.and_then(|at| memchr::memrchr2(b'\n', b'\r', &rest[..at])).unwrap_or(0)];
    }
    Ok(start + rest.len() as u64)
}

impl Layout {
    /// The layout of a file with one geometry on each line.
    pub fn of_wkt(input: &Input) -> Result<Self> {
        Ok(Self {
            dialect: Dialect { separator: NO_SEPARATOR, has_quotes: true },
            may_lack_quotes: false,
            names: vec!["geom".into()],
            title_rows: 0,
            is_header_quoted: false,
            rows: text_start(input)?..input.len(),
        })
    }

    pub fn of(input: &Input, options: &ReadOptions) -> Result<Self> {
        let mut offset = start_of_line(input, options.header.flatten().unwrap_or(1))?;
        let mut separators = SEPARATORS.to_vec();
        // Excel's way of naming the separator.
        if let [b's', b'e', b'p', b'=', named, b'\r' | b'\n'] = input.read(offset..offset + 6)?[..] {
            separators = vec![named];
            offset += 5;
        }
        if let Some(named) = options.separator {
            let byte = u8::try_from(named).ok().filter(|byte| byte.is_ascii() && !b"\"\r\n".contains(byte));
            separators = vec![byte.ok_or_else(|| input.error(format!("{named:?} cannot be a separator")))?];
        }
        let titles = |records: &[Record<'_>]| if options.header.is_some() { 0 } else { titles(records) };
        let consistent_rows = |records: &[Record<'_>]| consistent_rows(&records[titles(records)..]);
        let dialect_of = |separator| Dialect { separator, has_quotes: options.quotes.unwrap_or(true) };
        let may_lack_quotes = |dialect: Dialect| options.quotes.is_none() && dialect.may_lack_quotes();
        let mut length = 1 << 16;
        loop {
            let text = input.read(offset..offset + length)?;
            let is_whole = offset + length >= input.len();
            let mut tried = Vec::new();
            for dialect in separators.iter().rev().copied().map(dialect_of) {
                // A stray quote must not count against the separator. In a tie the later wins.
                if may_lack_quotes(dialect) {
                    let records = sample(&text, dialect.without_quotes(), is_whole);
                    if !is_header_in_quotes(&records, titles(&records)) {
                        tried.push((dialect.without_quotes(), records));
                    }
                }
                tried.push((dialect, sample(&text, dialect, is_whole)));
            }
            let best = tried
                .into_iter()
                .max_by_key(|(_, records)| consistent_rows(records))
                .filter(|(_, records)| consistent_rows(records) > 0 || options.separator.is_some());
            let one_column = dialect_of(NO_SEPARATOR);
            let (sampled, records) =
                best.unwrap_or_else(|| (one_column, sample(&text, one_column, is_whole)));
            let dialect = dialect_of(sampled.separator);
            if records.len() < options.skip.saturating_add(10).min(SAMPLE_RECORDS)
                && !is_whole
                && length < MAX_SAMPLE_BYTES
            {
                length *= 4;
                continue;
            }
            let title_rows = titles(&records);
            let first = records
                .get(title_rows)
                .ok_or_else(|| input.error("it is empty, or a quote in its first row is not closed"))?;
            let is_quoted = |record: &Record<'_>| {
                record.cells.iter().all(|cell| cell.quoted || cell.value().and_then(float).is_none())
            };
            let is_header_quoted =
                is_quoted(first) && records.get(title_rows + 1).is_some_and(|next| !is_quoted(next));
            let has_header = options.header.map_or_else(
                || !first.is_data() || (is_header_quoted && !first.has_geometry()),
                |line| line.is_some(),
            );
            let name =
                |cell: &Cell<'_>| if has_header { cell.text().trim().to_owned() } else { String::new() };
            let start = offset + if has_header { first.end } else { first.start } as u64;
            let start = after_rows(input, start, options.skip, sampled)?;
            let rows = start..end_before_footer(input, options.footer, dialect.separator)?.max(start);
            return Ok(Self {
                dialect,
                may_lack_quotes: may_lack_quotes(dialect) && !first.has_quoted_cell(),
                names: first.cells.iter().map(name).collect(),
                title_rows,
                is_header_quoted,
                rows,
            });
        }
    }
}
