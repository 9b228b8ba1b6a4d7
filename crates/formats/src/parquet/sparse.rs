//! Snappy pages of which an index has chosen few rows.
//!
//! Such a page, or its dictionary, is read and decompressed only up to the last value that is needed. It is
//! passed on as a plain page in which all other values are empty or zero.

use std::ops::Range;

use parquet::basic::{Encoding, Type};
use parquet::column::page::Page;
use parquet::schema::types::ColumnDescriptor;

use super::keys::key_at;
use super::snappy_start::{Read, Unpacking};
use super::thrift::unsigned;

/// With more rows, the last lies near the end of the page.
const MOST_ROWS: usize = 16;

/// Before each text, and before the levels of a page of the first version.
const LENGTH_BYTES: usize = 4;

/// A page as its header describes it, and where its body is stored.
pub(super) struct Stored {
    pub page: Page,
    pub body: Range<u64>,
}

pub(super) fn has_keys(page: &Page) -> bool {
    page.is_data_page() && matches!(page.encoding(), Encoding::PLAIN_DICTIONARY | Encoding::RLE_DICTIONARY)
}

/// The page with only its rising `rows`, if that can be done. What is damaged is left to the whole page's
/// decoder, which says how.
pub(super) fn only_rows(
    Stored { page, body }: &Stored,
    rows: &[usize],
    column: &ColumnDescriptor,
    dictionary: Option<&Stored>,
    read: Read<'_>,
) -> Option<Page> {
    let size = Size::of(column).filter(|_| column.max_rep_level() == 0 && rows.len() <= MOST_ROWS)?;
    let is_plain = |page: &Page| matches!(page.encoding(), Encoding::PLAIN | Encoding::PLAIN_DICTIONARY);
    let dictionary = match has_keys(page) {
        true => Some(dictionary.filter(|stored| is_plain(&stored.page))?),
        false => is_plain(page).then_some(None)?,
    };
    let count = page.num_values() as usize;
    let (plain_levels, has_packed_levels) = match page {
        Page::DataPage { .. } if column.max_def_level() == 0 => (0, false),
        Page::DataPage { def_level_encoding: Encoding::RLE, .. } => (0, true),
        Page::DataPageV2 {
            is_compressed: true,
            num_nulls: 0,
            rep_levels_byte_len: 0,
            def_levels_byte_len,
            ..
        } => (u64::from(*def_levels_byte_len), false),
        _ => return None,
    };
    let stream = body.start.checked_add(plain_levels)?..body.end;
    let mut unpacking = Unpacking::new(read, stream.clone())?;
    let mut start = if has_packed_levels { end_of_levels(&mut unpacking, column, count)? } else { 0 };
    let mut sparse = [&read(body.start..stream.start)?[..], unpacking.get(0..start)?].concat();

    let mut places = rows.to_vec();
    if let Some(Stored { page, body }) = dictionary {
        let runs = unpacking.get(start..unpacking.len())?;
        let key = |&row: &usize| key_at(runs, row).filter(|key| *key < page.num_values() as usize);
        places = rows.iter().map(key).collect::<Option<_>>()?;
        (unpacking, start) = (Unpacking::new(read, body.clone())?, 0);
    }
    // With more than this the page is damaged, or its dictionary is too small to be worth it.
    let empty_bytes = count.checked_mul(size.least()).filter(|bytes| *bytes <= unpacking.len())?;
    let values = size.values_at(&mut unpacking, start, &places)?;
    sparse.reserve(empty_bytes + values.iter().map(Vec::len).sum::<usize>());
    let mut next = 0;
    for (&row, value) in rows.iter().zip(values) {
        sparse.resize(sparse.len() + (row - next) * size.least(), 0);
        sparse.extend(value);
        next = row + 1;
    }
    sparse.resize(sparse.len() + (count - next) * size.least(), 0);

    let mut page = page.clone();
    if let Page::DataPage { buf, encoding, .. } | Page::DataPageV2 { buf, encoding, .. } = &mut page {
        (*buf, *encoding) = (sparse.into(), Encoding::PLAIN);
    }
    Some(page)
}

/// The bytes of a plain value.
#[derive(Clone, Copy)]
enum Size {
    Fixed(usize),
    Stated,
}

impl Size {
    fn of(column: &ColumnDescriptor) -> Option<Self> {
        match column.physical_type() {
            Type::INT32 | Type::FLOAT => Some(Self::Fixed(4)),
            Type::INT64 | Type::DOUBLE => Some(Self::Fixed(8)),
            // A decimal cannot be empty.
            Type::BYTE_ARRAY if column.type_precision() <= 0 => Some(Self::Stated),
            _ => None,
        }
    }

    fn least(self) -> usize {
        if let Self::Fixed(bytes) = self { bytes } else { LENGTH_BYTES }
    }

    fn end_of(self, values: usize, unpacking: &mut Unpacking<'_>, start: usize) -> Option<usize> {
        match self {
            Self::Fixed(bytes) => start.checked_add(values.checked_mul(bytes)?),
            Self::Stated => (0..values).try_fold(start, |start, _| end_of_part(unpacking, start)),
        }
    }

    /// Of the values that lie from `start` on, those at `places`, which may be in any order.
    fn values_at(
        self,
        unpacking: &mut Unpacking<'_>,
        start: usize,
        places: &[usize],
    ) -> Option<Vec<Vec<u8>>> {
        let mut rising: Vec<_> = places.iter().copied().zip(0..).collect();
        rising.sort_unstable();
        let (mut values, mut last, mut start) = (vec![Vec::new(); places.len()], 0, start);
        for (place, i) in rising {
            (start, last) = (self.end_of(place - last, unpacking, start)?, place);
            let end = self.end_of(1, unpacking, start)?;
            values[i] = unpacking.get(start..end)?.to_vec();
        }
        Some(values)
    }
}

#[inline]
fn end_of_part(unpacking: &mut Unpacking<'_>, start: usize) -> Option<usize> {
    let content = start.checked_add(LENGTH_BYTES)?;
    content.checked_add(u32::from_le_bytes(*unpacking.get(start..content)?.first_chunk()?) as usize)
}

/// `None` unless they are one run that says that no value is NULL.
fn end_of_levels(unpacking: &mut Unpacking<'_>, column: &ColumnDescriptor, values: usize) -> Option<usize> {
    let end = end_of_part(unpacking, 0)?;
    let mut run = &unpacking.get(0..end)?[LENGTH_BYTES..];
    let present = u8::try_from(column.max_def_level()).ok()?;
    (unsigned(&mut run)? == 2 * values as u64 && run == [present]).then_some(end)
}
