//! WKB and EWKB: every way of reading it agrees.
#![no_main]

use kelir_fuzz::{check_geometry, check_message};
use kelir_geometry::Shape;
use kelir_geometry::encoding::wkb;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let read = wkb::read(bytes);
    let mut canonical = Vec::new();
    // Only `read` and `canonicalize` take curves.
    let is_linear = wkb::check(bytes).is_ok();
    assert!(read.is_ok() || !is_linear, "check");
    assert_eq!(wkb::bounds(bytes).is_ok(), is_linear, "bounds");
    assert_eq!(Shape::from_wkb(bytes).is_ok(), is_linear, "shape");
    let srid = wkb::canonicalize(bytes, &mut canonical);
    match read {
        Ok((geometry, own)) => {
            assert_eq!(srid, Ok(own));
            assert!(wkb::is_canonical(&canonical));
            assert_eq!(wkb::read(&canonical).expect("it is WKB").0.to_wkb(), geometry.to_wkb());
            check_geometry(&geometry);
        }
        Err(error) => {
            assert!(srid.is_err());
            check_message(&error);
        }
    }
});
