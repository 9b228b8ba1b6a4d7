//! Decompressing Snappy pages into buffers of our own.
//!
//! A layer of a few huge shapes is one page of many megabytes. The Parquet library would clear its memory
//! on one thread while the others wait, which takes over twice as long as decompressing it.

use std::io;

use bytes::Bytes;
use parquet::column::page::Page;

use crate::input::filled;

/// Snappy's densest element gives 64 bytes for 3.
const MAX_GROWTH: usize = 22;

fn too_short() -> io::Error {
    io::Error::other("a page counts more than it can hold")
}

/// Gives `page` the contents of its stored `body`.
pub(super) fn decompress(page: &mut Page, body: Bytes) -> io::Result<()> {
    let (bytes, levels) = match page {
        Page::DataPage { buf, .. } | Page::DictionaryPage { buf, .. } => (buf, 0),
        Page::DataPageV2 { buf, is_compressed: false, .. } => {
            *buf = body;
            return Ok(());
        }
        Page::DataPageV2 { buf, def_levels_byte_len, rep_levels_byte_len, .. } => {
            (buf, *def_levels_byte_len as usize + *rep_levels_byte_len as usize)
        }
    };
    let (plain, packed) = body.split_at_checked(levels).ok_or_else(too_short)?;
    let unpacked = snap::raw::decompress_len(packed)?;
    if unpacked / MAX_GROWTH > packed.len() {
        return Err(too_short());
    }
    let mut whole = filled(levels + unpacked, |_, _| Ok(()))?;
    whole[..levels].copy_from_slice(plain);
    if unpacked > 0 {
        snap::raw::Decoder::new().decompress(packed, &mut whole[levels..])?;
    }
    *bytes = whole.into();
    Ok(())
}

#[cfg(test)]
mod tests {
    use parquet::basic::Encoding;

    use super::*;

    fn after_two_bytes_of_levels(bytes: &[u8], is_compressed: bool) -> io::Result<Vec<u8>> {
        let mut page = Page::DataPageV2 {
            buf: Bytes::new(),
            num_values: 1,
            encoding: Encoding::PLAIN,
            num_nulls: 0,
            num_rows: 1,
            def_levels_byte_len: 1,
            rep_levels_byte_len: 1,
            is_compressed,
            statistics: None,
        };
        decompress(&mut page, bytes.to_vec().into()).map(|()| page.buffer().to_vec())
    }

    #[test]
    fn levels_stay_and_the_densest_values_come_out_whole() {
        for length in [0, 1, 1000, (8 << 20) + 1] {
            let values = vec![7; length];
            let packed = [b"ab", &snap::raw::Encoder::new().compress_vec(&values).unwrap()[..]].concat();
            assert!(after_two_bytes_of_levels(&packed, true).unwrap() == [b"ab", &values[..]].concat());
        }
        assert_eq!(after_two_bytes_of_levels(b"ab", true).unwrap(), b"ab");
        assert_eq!(after_two_bytes_of_levels(b"abc", false).unwrap(), b"abc");
    }

    #[test]
    fn a_page_that_counts_too_much_is_refused() {
        for bytes in [&b"a"[..], b"ab\xff\xff\xff\xff\x0f"] {
            let error = after_two_bytes_of_levels(bytes, true).unwrap_err();
            assert!(error.to_string().contains("more than it can hold"), "{error}");
        }
    }
}
