//! Single values as a database holds them: PostgreSQL's `numeric`, and a GeoPackage's geometry.
#![no_main]

#[path = "../../crates/formats/src/geopackage/blob.rs"]
mod blob;
#[path = "../../crates/platform-postgis/src/wire/numeric.rs"]
mod numeric;

use kelir_fuzz as _;
use kelir_geometry::encoding::wkb;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Some((scale, value)) = bytes.split_last().map(|(last, value)| (last & 127, value)) else { return };
    if let Ok(number) = numeric::read(value, scale as i8) {
        let mut written = bytes::BytesMut::new();
        numeric::write(number, scale.into(), &mut written);
        assert_eq!(numeric::read(&written, scale as i8), Ok(number));
    }
    let mut canonical = Vec::new();
    if blob::wkb_in(bytes).is_ok_and(|stored| wkb::canonicalize(stored, &mut canonical).is_ok()) {
        let bounds = kelir_geometry::Geometry::from_wkb(&canonical).unwrap().body.bounds();
        assert_eq!(blob::wkb_in(&blob::write_blob(&canonical, &bounds, 4326)), Ok(&canonical[..]));
    }
});
