//! Checks delta-encoded text pages. They start with an untrusted count, from which the `parquet` crate allocates.

use parquet::basic::Encoding;
use parquet::column::page::Page;
use parquet::schema::types::ColumnDescriptor;

use super::thrift::unsigned;

/// `None` if `page` counts more lengths of text than it has values.
pub(super) fn check(page: &Page, column: &ColumnDescriptor) -> Option<()> {
    if !matches!(page.encoding(), Encoding::DELTA_LENGTH_BYTE_ARRAY | Encoding::DELTA_BYTE_ARRAY) {
        return Some(());
    }
    let mut rest = after_levels(page, column)?;
    let max = u64::from(page.num_values());
    if rest.is_empty() {
        return Some(());
    }
    if page.encoding() == Encoding::DELTA_BYTE_ARRAY {
        skip_lengths(&mut rest, max)?;
    }
    header(&mut rest, max).map(drop)
}

fn after_levels<'a>(page: &'a Page, column: &ColumnDescriptor) -> Option<&'a [u8]> {
    match page {
        Page::DataPage { buf, num_values, rep_level_encoding, def_level_encoding, .. } => {
            let levels =
                [(column.max_rep_level(), rep_level_encoding), (column.max_def_level(), def_level_encoding)];
            levels.into_iter().filter(|(max, _)| *max > 0).try_fold(&buf[..], |rest, (max, encoding)| {
                rest.get(
                    match encoding {
                        Encoding::RLE => 4 + u32::from_le_bytes(*rest.first_chunk()?) as usize,
                        _ => (*num_values as usize * (max.ilog2() as usize + 1)).div_ceil(8),
                    }..,
                )
            })
        }
        Page::DataPageV2 { buf, rep_levels_byte_len, def_levels_byte_len, .. } => {
            buf.get(*rep_levels_byte_len as usize + *def_levels_byte_len as usize..)
        }
        Page::DictionaryPage { .. } => None,
    }
}

/// Reads a delta header: the values in a block, the miniblocks in a block, and the total number of values.
fn header(rest: &mut &[u8], max: u64) -> Option<[u64; 3]> {
    let [block, runs, count, _first] = [unsigned(rest)?, unsigned(rest)?, unsigned(rest)?, unsigned(rest)?];
    (count <= max).then_some([block, runs, count])
}

/// Skips the prefix lengths. Each block has its minimum delta, the bit width of each miniblock, and then the
/// miniblocks that hold a value.
fn skip_lengths(rest: &mut &[u8], max: u64) -> Option<()> {
    let [block, runs, count] = header(rest, max)?;
    let run = block.checked_div(runs).filter(|run| *run > 0)?;
    let mut left = count.saturating_sub(1);
    while left > 0 {
        unsigned(rest)?;
        let widths = rest.split_off(..usize::try_from(runs).ok()?)?;
        for bits in widths.iter().take(left.div_ceil(run) as usize) {
            rest.split_off(..usize::try_from(run.checked_mul(u64::from(*bits))? / 8).ok()?)?;
        }
        left = left.saturating_sub(run * runs);
    }
    Some(())
}
