//! Snappy pages of text or geometry of which an index has chosen few rows.
//!
//! Such a page is decompressed only up to its last chosen row, and passed on with all other values empty.

use std::io;

use parquet::basic::{Encoding, Type};
use parquet::column::page::Page;
use parquet::schema::types::ColumnDescriptor;

use super::snappy_start::Unpacking;
use super::thrift::unsigned;

/// With more rows, the last lies near the end of the page.
const MOST_ROWS: usize = 16;

/// Before each value, and before the levels of a page of the first version.
const LENGTH_BYTES: usize = 4;

/// Decompresses `page` if that can be done for its `rows` alone, and says whether it did.
pub(super) fn decompress(page: &mut Page, column: &ColumnDescriptor, rows: &[usize]) -> io::Result<bool> {
    // A decimal cannot be empty.
    let is_text = column.physical_type() == Type::BYTE_ARRAY && column.type_precision() <= 0;
    if !is_text || column.max_rep_level() > 0 || page.encoding() != Encoding::PLAIN || rows.len() > MOST_ROWS
    {
        return Ok(false);
    }
    let values = page.num_values() as usize;
    let (bytes, plain_levels, has_packed_levels) = match page {
        Page::DataPage { buf, .. } if column.max_def_level() == 0 => (buf, 0, false),
        Page::DataPage { buf, def_level_encoding: Encoding::RLE, .. } => (buf, 0, true),
        Page::DataPageV2 {
            buf,
            is_compressed: true,
            num_nulls: 0,
            rep_levels_byte_len: 0,
            def_levels_byte_len,
            ..
        } => (buf, *def_levels_byte_len as usize, false),
        _ => return Ok(false),
    };
    let Some((levels, packed)) = bytes.split_at_checked(plain_levels) else { return Ok(false) };
    let mut unpacking = Unpacking::new(packed)?;
    let start = if has_packed_levels { end_of_levels(&mut unpacking, column, values) } else { Some(0) };
    // What is damaged is left to the whole page's decoder, which says how.
    let Some(sparse) = start.and_then(|start| only_rows(&mut unpacking, start, rows, values)) else {
        return Ok(false);
    };
    *bytes = [levels, &sparse].concat().into();
    Ok(true)
}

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

fn only_rows(
    unpacking: &mut Unpacking<'_>,
    mut start: usize,
    rows: &[usize],
    values: usize,
) -> Option<Vec<u8>> {
    let empty_bytes = |count: usize| count.checked_mul(LENGTH_BYTES);
    let (mut sparse, mut next) = (unpacking.get(0..start)?.to_vec(), 0);
    if empty_bytes(values)? > unpacking.len() {
        return None;
    }
    for &row in rows {
        start = (next..row).try_fold(start, |start, _| end_of_part(unpacking, start))?;
        let end = end_of_part(unpacking, start)?;
        sparse.resize(sparse.len() + empty_bytes(row - next)?, 0);
        sparse.extend(unpacking.get(start..end)?);
        (start, next) = (end, row + 1);
    }
    sparse.resize(sparse.len() + empty_bytes(values - next)?, 0);
    Some(sparse)
}
