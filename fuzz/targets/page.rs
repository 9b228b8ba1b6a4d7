//! The parts of a Parquet page that Kelir reads itself. The input is a choice, two rows and the page.
#![no_main]

// The files alone, since a whole Parquet file seldom survives a change this far.
#[path = "../../crates/formats/src/parquet"]
mod pages {
    mod deltas;
    mod snappy_start;
    mod sparse;
    mod thrift;

    use std::sync::Arc;

    use parquet::basic::{Encoding, Type};
    use parquet::column::page::Page;
    use parquet::schema::types::{self, ColumnDescriptor};

    use self::snappy_start::{Unpacking, unpacked_len};

    fn column(is_nullable: bool) -> ColumnDescriptor {
        let text = types::Type::primitive_type_builder("text", Type::BYTE_ARRAY).build().unwrap();
        ColumnDescriptor::new(Arc::new(text), is_nullable.into(), 0, "text".into())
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
        let Ok(length) = unpacked_len(packed) else { return };
        let plain = snap::raw::Decoder::new().decompress_vec(packed).ok();
        let mut unpacking = Unpacking::new(packed).unwrap();
        let [first, second] = rows.map(|row| row * length / 256);
        for part in [first..second, (second + length) / 2..length] {
            let (own, expected) = (unpacking.get(part.clone()), plain.as_ref().map(|plain| &plain[part]));
            assert!(own == expected || expected.is_none() || (own.is_none() && !must_work));
        }

        let levels = usize::from(is_nullable);
        let expected = plain.as_deref().map(values);
        let count = expected.as_ref().map_or(256, |all| all.len().saturating_sub(levels));
        let mut rows: Vec<_> =
            rows.map(|row| row * count / 256).into_iter().filter(|row| *row < count).collect();
        rows.dedup();
        let mut page = page(packed, count as u32, Encoding::PLAIN);
        let is_sparse = sparse::decompress(&mut page, &column(is_nullable), &rows).unwrap();
        assert!(is_sparse || is_nullable || !must_work);
        if let Some(expected) = expected.filter(|_| is_sparse) {
            let is_kept = |at: usize| at < levels || rows.contains(&(at - levels));
            let kept =
                expected.into_iter().enumerate().map(|(at, value)| if is_kept(at) { value } else { &[] });
            assert!(values(page.buffer()) == Vec::from_iter(kept));
        }
    }

    pub fn check(choice: u8, mut rows: [usize; 2], bytes: &[u8]) {
        let is_nullable = choice & 1 == 1;
        rows.sort_unstable();
        match choice >> 1 & 3 {
            0 => check_snappy(bytes, false, is_nullable, rows),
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
