//! The separator and the header, from the first records.

use kelir_core::Result;
use kelir_geometry::encoding::wkt;

use super::records::{Cell, Records};
use crate::cell::float;
use crate::input::Input;

/// In a tie the earlier wins: a comma is far more often part of a value than a tab is.
const SEPARATORS: [u8; 4] = *b"\t;|,";
/// For a file of one column, whose commas are part of its values.
const NO_SEPARATOR: u8 = b'\n';
const SAMPLE_RECORDS: usize = 200;
const MOST_SAMPLE_BYTES: u64 = 64 << 20;

pub(super) struct Layout {
    pub separator: u8,
    /// Blank where a column has no name.
    pub names: Vec<String>,
    pub title_rows: usize,
    /// Where the first row of data starts.
    pub start: u64,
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

    /// Years make good names, so a few numbers do not make a record data.
    fn is_data(&self) -> bool {
        self.values().any(|value| wkt::recognize(value).is_some())
            || self.values().all(|value| float(value).is_some())
    }

    fn is_all_names(&self) -> bool {
        !self.is_data()
            && self.values().filter(|value| float(value).is_some()).count() * 2 < self.values().count()
    }
}

/// The records that are not blank, up to the first that cannot be read.
fn sample(text: &[u8], separator: u8, is_whole: bool) -> Vec<Record<'_>> {
    let (mut records, mut all, mut follows_blank) = (Records::new(text, separator), Vec::new(), false);
    while all.len() < SAMPLE_RECORDS {
        let (start, mut cells) = (records.at, Vec::new());
        if records.next(&mut cells) != Ok(true) || (records.at == text.len() && !is_whole) {
            break;
        }
        let record = Record { cells, start, end: records.at, follows_blank };
        follows_blank = record.values().next().is_none();
        all.extend((!follows_blank).then_some(record));
    }
    all
}

/// How many records are titles above the header.
fn titles(records: &[Record<'_>]) -> usize {
    let filled = |record: &Record<'_>| record.values().count();
    let most = records.iter().map(filled).max().unwrap_or(0);
    // A table saved with its index has no name for the first column.
    let is_full =
        |record: &Record<'_>| filled(record) + usize::from(record.cells[0].value().is_none()) >= most;
    let sparse = records.iter().take_while(|record| filled(record) * 2 <= most && !is_full(record)).count();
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

/// How well a separator fits: the records as wide as the header, if that has several cells.
fn agreement(records: &[Record<'_>]) -> usize {
    let table = &records[titles(records)..];
    let width = table.first().map_or(0, |header| header.cells.len());
    if width < 2 { 0 } else { table.iter().filter(|record| record.cells.len() == width).count() }
}

impl Layout {
    pub fn of(input: &Input) -> Result<Self> {
        let mut offset = input.text_start()?;
        let mut separators = SEPARATORS.to_vec();
        // Excel's way of naming the separator.
        if let [b's', b'e', b'p', b'=', named, b'\r' | b'\n'] = input.read(offset..offset + 6)?[..] {
            (separators, offset) = (vec![named], offset + 5);
        }
        let mut length = 1 << 16;
        loop {
            let (text, is_whole) = (input.read(offset..offset + length)?, offset + length >= input.len());
            let tried =
                separators.iter().rev().map(|&separator| (separator, sample(&text, separator, is_whole)));
            let best = tried
                .max_by_key(|(_, records)| agreement(records))
                .filter(|(_, records)| agreement(records) > 0);
            let (separator, records) =
                best.unwrap_or_else(|| (NO_SEPARATOR, sample(&text, NO_SEPARATOR, is_whole)));
            if records.len() < 10 && !is_whole && length < MOST_SAMPLE_BYTES {
                length *= 4;
                continue;
            }
            let title_rows = titles(&records);
            let first = records
                .get(title_rows)
                .ok_or_else(|| input.fault("it is empty, or a quote in its first row is not closed"))?;
            let is_utf8 = std::str::from_utf8(&text[first.start..first.end]).is_ok();
            let (names, start) = match first.is_data() {
                true => (vec![String::new(); first.cells.len()], first.start),
                false => {
                    (first.cells.iter().map(|cell| cell.text(is_utf8).trim().to_owned()).collect(), first.end)
                }
            };
            return Ok(Self { separator, names, title_rows, start: offset + start as u64 });
        }
    }
}
