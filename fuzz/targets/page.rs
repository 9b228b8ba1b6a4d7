//! The checks of a Parquet page's untrusted counts. The input is a choice, a number of values and the page.
#![no_main]

// The modules are fuzzed alone, since a mutated Parquet file is usually refused before they run.
#[path = "../../crates/formats/src/parquet"]
mod pages {
    mod deltas;
    mod thrift;

    use std::sync::Arc;

    use parquet::basic::{Encoding, Type};
    use parquet::column::page::Page;
    use parquet::schema::types::{self, ColumnDescriptor};

    pub fn check_deltas(bytes: &[u8], num_values: u32, is_nullable: bool) {
        let field = types::Type::primitive_type_builder("a", Type::BYTE_ARRAY).build().unwrap();
        let column = ColumnDescriptor::new(Arc::new(field), is_nullable.into(), 0, "a".into());
        for encoding in [Encoding::DELTA_BYTE_ARRAY, Encoding::DELTA_LENGTH_BYTE_ARRAY] {
            let page = Page::DataPage {
                buf: bytes.to_vec().into(),
                num_values,
                encoding,
                def_level_encoding: Encoding::RLE,
                rep_level_encoding: Encoding::RLE,
                statistics: None,
            };
            std::hint::black_box(deltas::check(&page, &column));
        }
    }

    pub fn check_header(bytes: &[u8]) {
        if let Some(length) = thrift::walk(bytes, |_, _| {}) {
            assert_eq!(thrift::walk(&bytes[..length], |_, _| {}), Some(length));
            assert_eq!(thrift::walk(&bytes[..length - 1], |_, _| {}), None);
        }
    }
}

use kelir_fuzz as _;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    if let [choice, values, ref page @ ..] = *bytes {
        pages::check_deltas(page, values.into(), choice & 1 == 1);
        pages::check_header(page);
    }
});
