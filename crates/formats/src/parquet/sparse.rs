//! Snappy pages of which an index has chosen few rows.
//!
//! Such a page, or its dictionary, is read and decompressed only up to the last value that is needed. It is
//! passed on as a plain page in which all other values are empty or zero.

use std::ops::Range;

use parquet::basic::{Encoding, Type};
use parquet::column::page::Page;
use parquet::schema::types::ColumnDescriptor;

use super::keys::key_at;
use super::snappy_parts::{Read, Unpacking};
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

/// The page with only its rising `rows`, if that can be done. Damage that is noticed is left to the whole
/// page's decoder, which says how.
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
    let (mut sparse, contents) = levels_and_contents(page, body, column, read)?;
    let (mut unpacking, start, places) = match (contents, dictionary) {
        (Contents::Packed(unpacking, start), None) => (unpacking, start, rows.to_vec()),
        (Contents::Raw(_), None) => return None,
        (mut contents, Some(dictionary)) => {
            let runs = match &mut contents {
                Contents::Packed(unpacking, start) => unpacking.get(*start..unpacking.len())?,
                Contents::Raw(stored) => &read(stored.clone())?[..],
            };
            let key =
                |&row: &usize| key_at(runs, row).filter(|key| *key < dictionary.page.num_values() as usize);
            (Unpacking::new(read, dictionary.body.clone())?, 0, rows.iter().map(key).collect::<Option<_>>()?)
        }
    };
    // If the empty values outgrow their source, the page is damaged or its dictionary too small to be worth it.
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

/// What follows the levels of a page.
enum Contents<'a> {
    /// From this place on.
    Packed(Unpacking<'a>, usize),
    /// A page of the second version may be stored as it is.
    Raw(Range<u64>),
}

/// The levels and what follows them. `None` if a value may be NULL.
fn levels_and_contents<'a>(
    page: &Page,
    body: &Range<u64>,
    column: &ColumnDescriptor,
    read: Read<'a>,
) -> Option<(Vec<u8>, Contents<'a>)> {
    match page {
        Page::DataPage { def_level_encoding, .. } => {
            let mut unpacking = Unpacking::new(read, body.clone())?;
            let start = match def_level_encoding {
                _ if column.max_def_level() == 0 => 0,
                Encoding::RLE => end_of_part(&mut unpacking, 0)?,
                _ => return None,
            };
            let levels = unpacking.get(0..start)?.to_vec();
            has_no_nulls(levels.get(LENGTH_BYTES..).unwrap_or_default(), column, page)
                .then_some((levels, Contents::Packed(unpacking, start)))
        }
        Page::DataPageV2 { rep_levels_byte_len: 0, def_levels_byte_len, is_compressed, .. } => {
            let start =
                body.start.checked_add((*def_levels_byte_len).into()).filter(|start| *start <= body.end)?;
            let levels = read(body.start..start).filter(|levels| has_no_nulls(levels, column, page))?;
            let contents = match is_compressed {
                true => Contents::Packed(Unpacking::new(read, start..body.end)?, 0),
                false => Contents::Raw(start..body.end),
            };
            Some((levels.to_vec(), contents))
        }
        _ => None,
    }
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

/// True only for one run that says so. A header's count of NULLs will not do: some writers leave it at 0.
fn has_no_nulls(mut levels: &[u8], column: &ColumnDescriptor, page: &Page) -> bool {
    let is_one_run = unsigned(&mut levels) == Some(2 * u64::from(page.num_values()));
    match u8::try_from(column.max_def_level()) {
        Ok(0) => true,
        Ok(present) => is_one_run && levels == [present],
        Err(_) => false,
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use bytes::Bytes;
    use parquet::schema::types;

    use super::*;

    /// So many that the values fill several of Snappy's blocks.
    const COUNT: usize = 40_000;
    /// A run of `COUNT` values that are present, and the same with a first one that is NULL.
    const NO_NULL: &[u8] = b"\x80\xf1\x04\x01";
    const ONE_NULL: &[u8] = b"\x02\x00\xfe\xf0\x04\x01";

    #[derive(Clone, Copy, Debug)]
    enum Version {
        First,
        Second { is_compressed: bool },
    }

    fn stated(bytes: &[u8]) -> Vec<u8> {
        [&(bytes.len() as u32).to_le_bytes(), bytes].concat()
    }

    fn packed(plain: &[u8]) -> Vec<u8> {
        snap::raw::Encoder::new().compress_vec(plain).unwrap()
    }

    /// The page and its body.
    fn data_page(version: Version, encoding: Encoding, levels: &[u8], contents: &[u8]) -> (Page, Vec<u8>) {
        let (buf, num_values, statistics) = (Bytes::new(), COUNT as u32, None);
        let Version::Second { is_compressed } = version else {
            let [def_level_encoding, rep_level_encoding] = [Encoding::RLE; 2];
            let page = Page::DataPage {
                buf,
                num_values,
                encoding,
                def_level_encoding,
                rep_level_encoding,
                statistics,
            };
            return (page, packed(&[&stated(levels), contents].concat()));
        };
        let page = Page::DataPageV2 {
            buf,
            num_values,
            encoding,
            num_nulls: 0,
            num_rows: num_values,
            def_levels_byte_len: levels.len() as u32,
            rep_levels_byte_len: 0,
            is_compressed,
            statistics,
        };
        (page, [levels, &if is_compressed { packed(contents) } else { contents.to_vec() }].concat())
    }

    fn sparse(kind: Type, (page, body): (Page, Vec<u8>), dictionary: &[u8], rows: &[usize]) -> Option<Page> {
        let field = types::Type::primitive_type_builder("a", kind).build().unwrap();
        let column = ColumnDescriptor::new(Arc::new(field), 1, 0, "a".into());
        let file = Bytes::from([&body[..], &packed(dictionary)].concat());
        let (buf, num_values, encoding) = (Bytes::new(), COUNT as u32, Encoding::PLAIN);
        let dictionary = Stored {
            page: Page::DictionaryPage { buf, num_values, encoding, is_sorted: false },
            body: body.len() as u64..file.len() as u64,
        };
        let read = |range: Range<u64>| Some(file.slice(range.start as usize..range.end as usize));
        only_rows(&Stored { page, body: 0..body.len() as u64 }, rows, &column, Some(&dictionary), &read)
    }

    #[test]
    fn a_page_without_nulls_keeps_the_chosen_values_and_any_other_is_declined() {
        let numbers = (0..COUNT as u64).map(|i| (i * 1001).to_le_bytes().to_vec()).collect();
        let texts = (0..COUNT).map(|i| stated(format!("row {i}").as_bytes())).collect();
        // One run of keys of 16 bits, which fall.
        let falling = (0..COUNT as u16).rev().flat_map(u16::to_le_bytes);
        let keys: Vec<u8> = b"\x10\x91\x4e".iter().copied().chain(falling).collect();
        let kinds: [(_, Vec<Vec<u8>>, _); 2] = [(Type::INT64, numbers, 8), (Type::BYTE_ARRAY, texts, 4)];
        for (kind, values, empty_bytes) in kinds {
            let (plain, dictionary) =
                (values.concat(), values.iter().rev().flatten().copied().collect::<Vec<_>>());
            for (version, encoding, contents) in [
                (Version::First, Encoding::PLAIN, &plain),
                (Version::First, Encoding::RLE_DICTIONARY, &keys),
                (Version::Second { is_compressed: true }, Encoding::PLAIN, &plain),
                (Version::Second { is_compressed: true }, Encoding::RLE_DICTIONARY, &keys),
                (Version::Second { is_compressed: false }, Encoding::RLE_DICTIONARY, &keys),
            ] {
                for rows in [&[0, 8190, 8191, 8192][..], &[24_575, COUNT - 1]] {
                    let page = |levels| {
                        sparse(kind, data_page(version, encoding, levels, contents), &dictionary, rows)
                    };
                    let mut expected =
                        if let Version::First = version { stated(NO_NULL) } else { NO_NULL.to_vec() };
                    for (row, value) in values.iter().enumerate() {
                        expected.extend(if rows.contains(&row) {
                            &value[..]
                        } else {
                            &[0; 8][..empty_bytes]
                        });
                    }
                    assert!(
                        *page(NO_NULL).unwrap().buffer() == expected,
                        "{kind} {version:?} {encoding} {rows:?}"
                    );
                    assert!(page(ONE_NULL).is_none(), "{kind} {version:?} {encoding}");
                }
            }
        }
    }
}
