//! The parts of a Parquet page that Kelir reads itself. The input is a choice, two rows and the page.
#![no_main]

// The files alone, since a whole Parquet file seldom survives a change this far.
#[path = "../../crates/formats/src/parquet"]
mod pages {
    mod deltas;
    mod keys;
    mod snappy_parts;
    mod sparse;
    mod thrift;

    use std::ops::Range;
    use std::sync::Arc;

    use bytes::Bytes;
    use parquet::basic::{Encoding, Type};
    use parquet::column::page::Page;
    use parquet::schema::types::{self, ColumnDescriptor};

    use self::snappy_parts::Unpacking;
    use self::sparse::{Stored, only_rows};

    fn column_of(kind: Type, is_nullable: bool) -> ColumnDescriptor {
        let field = types::Type::primitive_type_builder("a", kind).build().unwrap();
        ColumnDescriptor::new(Arc::new(field), is_nullable.into(), 0, "a".into())
    }

    fn column(is_nullable: bool) -> ColumnDescriptor {
        column_of(Type::BYTE_ARRAY, is_nullable)
    }

    fn page(bytes: &[u8], values: u32, encoding: Encoding) -> Page {
        Page::DataPage {
            buf: bytes.to_vec().into(),
            num_values: values,
            encoding,
            def_level_encoding: Encoding::RLE,
            rep_level_encoding: Encoding::RLE,
            statistics: None,
        }
    }

    /// The values, each after its length, as far as they are whole.
    fn values(mut rest: &[u8]) -> Vec<&[u8]> {
        let next = || {
            let length = u32::from_le_bytes(rest.split_off(..4)?.try_into().ok()?);
            rest.split_off(..length as usize)
        };
        std::iter::from_fn(next).collect()
    }

    /// `must_work` if an encoder made the stream.
    fn check_snappy(packed: &[u8], must_work: bool, is_nullable: bool, rows: [usize; 2]) {
        let (file, body) = (Bytes::copy_from_slice(packed), 0..packed.len() as u64);
        let read = |range: Range<u64>| Some(file.slice(range.start as usize..range.end as usize));
        let Some(mut unpacking) = Unpacking::new(&read, body.clone()) else { return assert!(!must_work) };
        let (length, plain) = (unpacking.len(), snap::raw::Decoder::new().decompress_vec(packed).ok());
        let [first, second] = rows.map(|row| row * length / 256);
        for part in [first..second, (second + length) / 2..length] {
            let (own, expected) = (unpacking.get(part.clone()), plain.as_ref().map(|plain| &plain[part]));
            assert!(own == expected || expected.is_none() || (own.is_none() && !must_work));
            if own.is_none() {
                break;
            }
        }

        let levels = usize::from(is_nullable);
        let expected = plain.as_deref().map(values);
        let count = expected.as_ref().map_or(256, |all| all.len().saturating_sub(levels));
        let mut rows: Vec<_> =
            rows.map(|row| row * count / 256).into_iter().filter(|row| *row < count).collect();
        rows.dedup();
        let stored = Stored { page: page(&[], count as u32, Encoding::PLAIN), body: body.clone() };
        // The same bytes as keys, and as their own dictionary.
        let keyed = Stored { page: page(&[], count as u32, Encoding::RLE_DICTIONARY), body };
        if let Some(page) = only_rows(&keyed, &rows, &column(is_nullable), Some(&stored), &read) {
            assert_eq!(values(page.buffer()).len(), levels + count);
        }
        let sparse = only_rows(&stored, &rows, &column(is_nullable), None, &read);
        assert!(sparse.is_some() || is_nullable || !must_work);
        if let Some((page, expected)) = sparse.zip(expected) {
            let is_kept = |at: usize| at < levels || rows.contains(&(at - levels));
            let kept =
                expected.into_iter().enumerate().map(|(at, value)| if is_kept(at) { value } else { &[] });
            assert!(values(page.buffer()) == Vec::from_iter(kept));
        }
    }

    /// The same bytes as a page of the second version, and as its dictionary of numbers.
    fn check_second_version(bytes: &[u8], choice: u8, is_nullable: bool, [row, count]: [usize; 2]) {
        let (file, body) = (Bytes::copy_from_slice(bytes), 0..bytes.len() as u64);
        let read = |range: Range<u64>| Some(file.slice(range.start as usize..range.end as usize));
        let (levels, count) = (usize::from(choice >> 5), count + 1);
        let (has_keys, is_compressed) = (choice & 8 > 0, choice & 16 > 0);
        let header = Page::DataPageV2 {
            buf: Bytes::new(),
            num_values: count as u32,
            encoding: if has_keys { Encoding::RLE_DICTIONARY } else { Encoding::PLAIN },
            num_nulls: 0,
            num_rows: count as u32,
            def_levels_byte_len: levels as u32,
            rep_levels_byte_len: 0,
            is_compressed,
            statistics: None,
        };
        let dictionary = Stored { page: page(&[], 256, Encoding::PLAIN), body: levels as u64..body.end };
        let (stored, column) = (Stored { page: header, body }, column_of(Type::INT64, is_nullable));
        let Some(sparse) = only_rows(&stored, &[row], &column, Some(&dictionary), &read) else { return };
        assert_eq!(sparse.buffer().len(), levels + 8 * count);
        if let Ok(plain) = snap::raw::Decoder::new().decompress_vec(&bytes[levels..]) {
            let runs = if is_compressed { &plain } else { &bytes[levels..] };
            let place = if has_keys { keys::key_at(runs, row).unwrap() } else { row };
            assert_eq!(sparse.buffer()[levels + 8 * row..][..8], plain[8 * place..][..8]);
        }
    }

    pub fn check(choice: u8, mut rows: [usize; 2], bytes: &[u8]) {
        let is_nullable = choice & 1 == 1;
        rows.sort_unstable();
        match choice >> 1 & 3 {
            0 => {
                check_snappy(bytes, false, is_nullable, rows);
                check_second_version(bytes, choice, is_nullable, rows);
            }
            1 => {
                // Repeated, so that it passes several blocks.
                let plain = bytes.repeat(1 + usize::from(choice >> 3).pow(2) / 8);
                check_snappy(
                    &snap::raw::Encoder::new().compress_vec(&plain).unwrap(),
                    true,
                    is_nullable,
                    rows,
                )
            }
            2 => {
                for encoding in [Encoding::DELTA_BYTE_ARRAY, Encoding::DELTA_LENGTH_BYTE_ARRAY] {
                    std::hint::black_box(deltas::check(
                        &page(bytes, rows[1] as u32, encoding),
                        &column(is_nullable),
                    ));
                }
            }
            _ => {
                std::hint::black_box(keys::key_at(bytes, rows[0] * rows[1]));
                if let Some(length) = thrift::walk(bytes, |_, _| {}) {
                    assert_eq!(thrift::walk(&bytes[..length], |_, _| {}), Some(length));
                    assert_eq!(thrift::walk(&bytes[..length - 1], |_, _| {}), None);
                }
            }
        }
    }
}

use kelir_fuzz as _;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    if let [choice, first, second, ref page @ ..] = *bytes {
        pages::check(choice, [first.into(), second.into()], page);
    }
});
