//! The value of a Kafka message: a GeoJSON feature, or an Avro schema, a zero byte and a record. Also times and units.
#![no_main]
#![allow(dead_code, unused_imports, reason = "the stream crate uses the rest")]

// The files alone, since the rest of their crate would double the build.
#[path = "../../crates/stream/src/columns.rs"]
mod columns;
#[path = "../../crates/stream/src/feature.rs"]
mod feature;
#[path = "../../crates/stream/src/geojson.rs"]
mod geojson;
#[path = "../../crates/stream/src/units.rs"]
mod units;
#[path = "../../crates/stream/src/visibility.rs"]
mod visibility;

#[path = "../../crates/stream/src/kafka"]
mod kafka {
    mod avro;

    pub fn read(schema: &str, record: &[u8]) -> kelir_core::Result<crate::Feature> {
        let layout = avro::Layout::parse(schema)?;
        layout.read(record).and(layout.read_older(record, &layout))
    }
}

use kelir_core::Error;
use kelir_fuzz as _;

use self::columns::{Columns, Kind};
use self::feature::{Feature, Message, Value};

fn data_error(error: kelir_geometry::GeometryError) -> Error {
    Error::Data(error.to_string())
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let (text, record) = bytes.split_at(bytes.iter().position(|&byte| byte == 0).unwrap_or(bytes.len()));
    let text = String::from_utf8_lossy(text);
    let _ = std::hint::black_box((
        units::any_time(&text),
        units::parse_duration(&text),
        units::parse_metres(&text),
    ));
    let read = match record {
        [] => geojson::read(bytes, || Some(kelir_geometry::Crs::LON_LAT)),
        [_, record @ ..] => kafka::read(&text, record),
    };
    match read {
        Ok(feature) => assert!(geojson::write(&feature).is_ok()),
        // Any other error would stop the stream.
        Err(error) => assert!(matches!(error, Error::Data(_)), "{error:?}"),
    }
});
