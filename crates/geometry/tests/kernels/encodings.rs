use kelir_geometry::encoding::{Precision, geojson, wkb, wkt};
use kelir_geometry::{Geometry, Shape};
use rand::Rng;

use crate::shapes::Shapes;

const SAMPLES: [&str; 8] = [
    "POINT(0.1 -1e+300)",
    "POINT M EMPTY",
    "LINESTRING Z (0 0 1,1 1 2)",
    "POLYGON ZM ((0 0 1 2,4 0 1 2,0 4 1 2,0 0 1 2))",
    "MULTIPOINT(EMPTY,(1 2))",
    "MULTILINESTRING((0 0,1 1),EMPTY)",
    "MULTIPOLYGON(((0 0,9 0,0 9,0 0),(1 1,2 1,1 2,1 1)))",
    "GEOMETRYCOLLECTION(POINT EMPTY,GEOMETRYCOLLECTION(POINT(5e-324 5)))",
];

#[test]
fn every_type_survives_every_encoding() {
    for text in SAMPLES {
        let geometry: Geometry = text.parse().unwrap();
        assert_eq!(geometry.to_string(), text);
        let mut ewkb = Vec::new();
        let mut canonical = Vec::new();
        let mut ewkt = String::new();
        let mut json = String::new();
        wkb::write_extended(&geometry, Some(3857), &mut ewkb);
        assert_eq!(wkb::canonicalize(&ewkb, &mut canonical).unwrap(), Some(3857));
        assert_eq!(canonical, geometry.to_wkb());
        assert_eq!(Geometry::from_wkb(&canonical).unwrap(), geometry);
        wkt::write_extended(&geometry, Some(3857), Precision::Exact, &mut ewkt);
        assert_eq!(wkt::read(ewkt.as_bytes()).unwrap(), (geometry.clone(), Some(3857)));
        geojson::write(&geometry, None, Precision::Exact, &mut json);
        assert!(geometry.dims.m || geojson::read(&json).unwrap() == geometry, "{json}");
    }
}

#[test]
fn faults_say_what_is_wrong() {
    let nested = "GEOMETRYCOLLECTION(".repeat(100);
    let faults = [
        ("POLYGON((0 0,1 0,1 1,0 1))", "not closed"),
        ("POLYGON((0 0,1 0,0 0))", "at least four"),
        ("LINESTRING(0 0,1 1 1)", "2 numbers for each point"),
        ("POINT(1.5.2 3)", "character 7: expected a number"),
        ("POINT(1 2) x", "the end of the geometry"),
        ("CIRCLE(0 0,1)", "a geometry type"),
        ("CIRCULARSTRING(0 0,1 1)", "an odd number"),
        ("COMPOUNDCURVE((0 0,1 1),(2 1,2 2))", "does not start where"),
        ("MULTICURVE(POINT(1 2))", "a MultiCurve holds a Point"),
        ("0102000000FFFFFFFF", "cut short"),
        ("010D00000000000000", "13 is no geometry type"),
        (&nested, "nested more than 32"),
    ];
    for (text, cause) in faults {
        let error = wkt::read_any(text.as_bytes()).unwrap_err().to_string();
        assert!(error.contains(cause), "{text}: {error}");
    }
}

#[test]
fn geojson_in_any_layout_is_read_or_refused_with_its_cause() {
    let read = |kind: &str, coordinates: &str| {
        let read = geojson::read(&format!(r#"{{"coordinates": {coordinates}, "type": "{kind}"}}"#));
        read.map_or_else(|error| error.to_string(), |geometry| geometry.to_string())
    };
    for (kind, coordinates, outcome) in [
        (
            "MultiPoint",
            "[ [ ] ,\n[ -1.5E2 ,\t2 , 3 , 4 , 5 ] , [0,1]\r\n]",
            "MULTIPOINT Z (EMPTY,(-150 2 3),(0 1 0))",
        ),
        ("MultiPolygon", "[[[ ]], []]", "MULTIPOLYGON(EMPTY,EMPTY)"),
        ("Polygon", "[[], []]", "has 0 points"),
        ("LineString", "[0 , 0]", "holds 0 where an array belongs"),
        ("Point", "[1]", "at least two numbers"),
        ("Point", "[1, 2, null]", "at least two numbers"),
        ("Point", "[1, \"2\"]", "at least two numbers"),
        ("Point", "[[1, 2]]", "at least two numbers"),
        ("Point", "[1, 1e999]", "out of range"),
        ("Point", "[1, 2,]", "invalid GeoJSON"),
        ("Point", "null", "has no \"coordinates\""),
    ] {
        assert!(read(kind, coordinates).contains(outcome), "{coordinates}: {}", read(kind, coordinates));
    }
}

#[test]
fn a_long_text_is_read_whole() {
    let ring = |corner: &str| format!("{},{corner}", vec![corner; 2_500_000].join(","));
    let json = format!(r#"{{"type":"Polygon","coordinates":[[{}]]}}"#, ring("[1,2]"));
    let geometry = geojson::read(&json).unwrap();
    assert_eq!(geometry.to_wkb().len(), 13 + 16 * 2_500_001);
    assert!(geometry == format!("POLYGON(({}))", ring("1 2")).parse().unwrap());
}

#[test]
fn empty_points_and_a_late_height_count_towards_the_limit() {
    let empties =
        wkt::read(format!("MULTIPOINT ZM ({}EMPTY)", "EMPTY,".repeat(7 << 20)).as_bytes()).map(drop);
    let line = format!(r#"{{"type":"LineString","coordinates":[{}[0,0,0]]}}"#, "[0,0],".repeat(11 << 20));
    for outcome in [empties, geojson::read(&line).map(drop)] {
        assert!(outcome.unwrap_err().to_string().contains("larger than 256 MB"));
    }
}

#[test]
fn damaged_input_is_read_whole_or_refused() {
    let mut random = Shapes::seeded(30).0;
    for round in 0..40_000 {
        let text = SAMPLES[round % SAMPLES.len()];
        let mut damage = |mut bytes: Vec<u8>| {
            let at = random.random_range(0..bytes.len());
            bytes[at] = random.random();
            bytes.truncate(random.random_range(1..bytes.len() * 4));
            bytes
        };
        let binary = damage(text.parse::<Geometry>().unwrap().to_wkb());
        // Damage can make a curve, which only the reader takes, and gives as a line.
        match Geometry::from_wkb(&binary) {
            Ok(geometry) => assert!(wkb::check(&geometry.to_wkb()).is_ok()),
            Err(_) => assert!(wkb::check(&binary).is_err()),
        }
        assert_eq!(wkb::check(&binary).is_ok(), Shape::from_wkb(&binary).is_ok());
        if let Ok((geometry, _)) = wkt::read(&damage(text.into())) {
            assert!(wkb::check(&geometry.to_wkb()).is_ok());
        }
    }
}

#[test]
fn the_quick_reader_of_points_agrees_with_the_general_one() {
    let texts = [
        "POINT (1 2)",
        "POINT(-1.5e3 .25)",
        "POINT(1 2 3)",
        "POINT(1  2)",
        "POINT(1 2) x",
        "POINT(1-2)",
        "POINT(1.5.2 3)",
        "POINT(inf 2)",
        "POINT()",
    ];
    let quick = texts.map(|text| wkt::as_point(text.as_bytes()).map(|at| Geometry::point(at.x, at.y)));
    for (text, point) in texts.iter().zip(&quick).filter(|(_, point)| point.is_some()) {
        assert_eq!(text.parse().ok(), *point, "{text}");
    }
    assert_eq!(quick.iter().flatten().count(), 3);
}

#[test]
fn the_quick_ways_to_read_wkb_agree_with_the_general_one() {
    let mut square = "POLYGON((0 0,1 0,1 1,0 1,0 0))".parse::<Geometry>().unwrap().to_wkb();
    for srid in [0, -1_i32] {
        let extended = [&[1, 3, 0, 0, 0x20][..], &srid.to_le_bytes(), &square[5..]].concat();
        assert_eq!(wkb::canonicalize(&extended, &mut Vec::new()), Ok(None));
    }
    // Equal bytes, but no equal points.
    for at in [13, 77] {
        square[at..at + 8].copy_from_slice(&f64::NAN.to_le_bytes());
    }
    assert!(wkb::check(&square).is_err() && wkb::read(&square).is_err());
}
