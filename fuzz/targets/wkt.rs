//! WKT, EWKT and hexadecimal WKB, and the well-known text of a CRS.
#![no_main]

use kelir_fuzz::{check_geometry, check_message};
use kelir_geometry::encoding::{wkb, wkt};

libfuzzer_sys::fuzz_target!(|text: &[u8]| {
    let read = wkt::read_any(text);
    let recognized = wkt::recognize(text);
    if let Some(point) = wkt::as_point(text) {
        let (geometry, _) = read.as_ref().expect("the general reader takes what the quick one takes");
        assert_eq!(geometry.to_wkb(), wkb::point(point));
    }
    match read {
        Ok((geometry, srid)) => {
            assert!(text.first() == Some(&b'0') || text != text.trim_ascii() || recognized == Some(srid));
            check_geometry(&geometry);
        }
        Err(error) => check_message(&error),
    }
    if let Ok(text) = str::from_utf8(text) {
        std::hint::black_box(kelir_geometry::Crs::from_wkt(text));
    }
});
