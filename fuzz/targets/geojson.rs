//! GeoJSON, as one geometry and as a file.
#![no_main]

use kelir_formats::{BadGeometry, Format, ReadOptions};
use kelir_fuzz::{check_geometry, check_message, open};
use kelir_geometry::encoding::geojson;
use serde_json::Value;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    match str::from_utf8(bytes).map(geojson::read) {
        Ok(Ok(geometry)) => check_geometry(&geometry),
        Ok(Err(error)) => check_message(&error),
        Err(_) => {}
    }
    let policy = [BadGeometry::Error, BadGeometry::Null][bytes.len() % 2];
    let options = ReadOptions::default().with_format(Format::GeoJson).with_bad_geometry(policy);
    let Some(table) = open("geojson", bytes, options.clone()) else { return };
    // The features do not depend on the layout. Escapes and repeated names are lost in printing.
    if let Ok(document) = serde_json::from_slice::<Value>(bytes) {
        let again = open("geojson", format!("{document:#}").as_bytes(), options);
        let is_plain = !bytes.contains(&b'\\')
            && document.to_string().matches('"').count()
                == bytes.iter().filter(|byte| **byte == b'"').count();
        if is_plain {
            assert_eq!(again.map(|again| again.len()), Some(table.len()));
        }
    }
});
