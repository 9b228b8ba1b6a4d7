use std::hint::black_box;

use kelir_geometry::encoding::{Precision, geojson, wkb, wkt};
use kelir_geometry::{Geometry, GeometryError, Predicate, Shape};

/// Predicates take time with the square of the crossings.
const MAX_RELATED_BYTES: usize = 600;

pub fn check_message(error: &GeometryError) {
    assert!(!error.to_string().is_empty());
}

/// A geometry that a parser has accepted survives each encoding, and can be measured and compared.
pub fn check_geometry(geometry: &Geometry) {
    let bytes = geometry.to_wkb();
    assert!(wkb::check(&bytes).expect("its WKB is accepted").canonical);
    let geometry = Geometry::from_wkb(&bytes).expect("its WKB is read");
    let bytes = geometry.to_wkb();
    let mut extended = Vec::new();
    let mut canonical = Vec::new();
    wkb::write_extended(&geometry, Some(3857), &mut extended);
    assert_eq!(wkb::canonicalize(&extended, &mut canonical), Ok(Some(3857)));
    assert_eq!(canonical, bytes);

    check_text(&geometry, &bytes);

    let body = &geometry.body;
    black_box((body.area(), body.length(), body.perimeter(), body.centroid()));
    let shape = Shape::from_wkb(&bytes).expect("it can be prepared");
    if bytes.len() <= MAX_RELATED_BYTES {
        let other: Geometry = "POLYGON((0 0,4 0,1 3,0 0))".parse().expect("it is WKT");
        let other = Shape::from_wkb(&other.to_wkb()).expect("it is WKB");
        for other in [&other, &shape] {
            assert_ne!(Predicate::Intersects.holds(&shape, other), Predicate::Disjoint.holds(&shape, other));
            black_box(shape.relate(other));
        }
    }
}

fn check_text(geometry: &Geometry, bytes: &[u8]) {
    // Compared as text, in which all NaNs are one, and so are both zeros.
    let text = geometry.to_string();
    let mut other = String::new();
    assert_eq!(text.parse::<Geometry>().expect("its WKT is read").to_string(), text);
    wkt::write_extended(geometry, Some(3857), Precision::Decimals(bytes.len() % 20), &mut other);
    assert_eq!(wkt::read(other.as_bytes()).expect("its rounded EWKT is read").1, Some(3857));

    let vertices = geometry.body.paths().concat();
    let mut json = String::new();
    geojson::write(geometry, None, Precision::Exact, &mut json);
    if vertices.iter().all(|at| [at.x, at.y, at.z].iter().all(|ordinate| ordinate.is_finite())) {
        other.clear();
        geojson::write(
            &geojson::read(&json).expect("its GeoJSON is read"),
            None,
            Precision::Exact,
            &mut other,
        );
        assert_eq!(other, json);
        assert_eq!(wkb::bounds(bytes), Ok(geometry.body.bounds()));
    }
}
