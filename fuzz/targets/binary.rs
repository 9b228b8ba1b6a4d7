//! The formats that are known by their first bytes: FlatGeobuf, Parquet, Arrow, GeoPackage, zip, gzip and zstd.
#![no_main]

use kelir_formats::ReadOptions;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    kelir_fuzz::open("fgb", bytes, ReadOptions::default());
});
