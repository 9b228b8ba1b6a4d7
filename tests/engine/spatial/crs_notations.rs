//! A CRS that Kelir may be unable to compute, in the notation of each file format. GDAL judges what it means.

use std::path::Path;

use kelir::prelude::*;
use kelir::{Crs, ReadOptions};

use crate::support::{agree, assert_fails, gdal, lines};

/// GDAL spells each in every dialect of WKT.
const SYSTEMS: [&str; 10] = [
    "+proj=wintri +lon_0=11 +lat_1=40 +x_0=300 +datum=WGS84",
    "+proj=eck4 +lon_0=-20 +y_0=50 +datum=WGS84 +units=us-ft",
    "+proj=bonne +lat_1=45 +lon_0=3 +datum=NAD83",
    "+proj=eqdc +lat_0=30 +lat_1=20 +lat_2=60 +lon_0=9 +datum=WGS84",
    "+proj=tpeqd +lat_1=10 +lon_1=5 +lat_2=50 +lon_2=40 +datum=WGS84",
    "+proj=moll +lon_0=10 +ellps=bessel +towgs84=598.1,73.7,418.2,0.202,0.045,-2.455,6.7",
    // Grads from Paris, an oblique line, a pole, and axes to the south and west.
    "EPSG:27572",
    "EPSG:2056",
    "EPSG:3031",
    "EPSG:2065",
];

/// The definition in GDAL's `notation`, under a name and with no code by which it could be looked up.
fn spelled(system: &str, notation: &str) -> String {
    let text = gdal(Path::new("."), &format!("gdalsrsinfo --single-line -o {notation} '{system}'"));
    let mut text = text.trim().to_owned();
    let start = text.find('"').unwrap() + 1;
    text.insert_str(start, "own ");
    if system.starts_with("EPSG")
        && let Some(code) = text.rfind(",AUTHORITY[").or(text.rfind(",ID["))
    {
        text.replace_range(code.., "]");
    }
    text
}

/// Where GDAL puts a point of `definition`, in degrees.
fn located(definition: &str) -> String {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("crs.txt"), definition).unwrap();
    let command =
        r#"echo 700000 1100000 | gdaltransform -output_xy -s_srs "$(cat crs.txt)" -t_srs OGC:CRS84"#;
    gdal(folder.path(), command).trim().to_owned()
}

#[track_caller]
fn assert_same(written: &str, original: &str) {
    let found = located(written);
    let expected = located(original);
    assert!(agree(&found, &expected), "{found} is not {expected}: {written} for {original}");
}

#[test]
fn wkt_of_any_dialect_becomes_projjson() {
    for system in SYSTEMS {
        for notation in ["wkt1", "wkt_esri", "wkt2"] {
            let wkt = spelled(system, notation);
            let crs = Crs::parse(&wkt);
            let projjson = crs.to_projjson().expect(&wkt).to_string();
            assert_same(&projjson, &wkt);
            assert_eq!(Crs::parse(&projjson), crs);
        }
    }
}

#[test]
fn projjson_with_a_rare_projection_becomes_wkt() {
    for system in &SYSTEMS[..6] {
        let projjson = gdal(Path::new("."), &format!("gdalsrsinfo -o projjson '{system}'"));
        assert_same(&Crs::parse(&projjson).to_wkt().expect(system), system);
    }
}

#[test]
fn a_proj_string_keeps_its_meridian_and_its_grid() {
    let text = "+proj=moll +ellps=bessel +pm=ferro";
    assert_same(&Crs::parse(text).to_projjson().unwrap().to_string(), text);
    let projjson = Crs::parse("+proj=tmerc +ellps=bessel +nadgrids=own.gsb").to_projjson().unwrap();
    assert_eq!(projjson["transformation"]["parameters"][0]["value"], "own.gsb");
}

#[test]
fn systems_with_no_projection_or_with_a_height_become_projjson() {
    let site = Crs::parse(r#"LOCAL_CS["the ""old"" site",UNIT["foot",0.3048]]"#).to_projjson().unwrap();
    assert_eq!(site["type"], "EngineeringCRS");
    assert_eq!(site["name"], "the \"old\" site");
    assert_eq!(site["coordinate_system"]["axis"][1]["unit"]["conversion_factor"], 0.3048);
    for notation in ["wkt1", "wkt_esri", "wkt2"] {
        let wkt = spelled("EPSG:7415", notation);
        let projjson = Crs::parse(&wkt).to_projjson().expect(&wkt);
        assert_eq!(projjson["components"][1]["type"], "VerticalCRS");
        assert_same(&projjson.to_string(), &wkt);
    }
}

async fn point_in(crs: &str) -> Frame {
    let options = ReadOptions::default().with("crs", crs).unwrap();
    kelir::context().read_bytes_with("t.csv", b"x,y\n1,2".to_vec(), options).await.unwrap()
}

async fn written(frame: &Frame, file: &Path) -> Frame {
    frame.write(file).await.unwrap();
    kelir::context().read_with(file, ReadOptions::default()).await.unwrap()
}

#[tokio::test]
async fn a_rare_projection_passes_through_each_format() {
    for notation in ["wkt_esri", "wkt2"] {
        let folder = tempfile::tempdir().unwrap();
        let wkt = spelled(SYSTEMS[0], notation);
        let mut frame = point_in(&wkt).await;
        for file in ["t.parquet", "t.gpkg", "t.fgb"] {
            frame = written(&frame, &folder.path().join(file)).await;
        }
        for file in ["t.gpkg", "t.fgb"] {
            assert_same(gdal(folder.path(), &format!("gdalsrsinfo -o wkt2 {file}")).trim(), &wkt);
        }
        let contents =
            |file| String::from_utf8_lossy(&std::fs::read(folder.path().join(file)).unwrap()).into_owned();
        assert!(contents("t.parquet").contains(r#""type":"ProjectedCRS""#));
        assert_eq!(contents("t.gpkg").contains("gpkg_crs_wkt"), notation == "wkt2");
    }
}

#[tokio::test]
async fn parquet_holds_projjson_or_is_not_written() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("t.parquet");
    assert_fails(point_in(r#"PROJCS["half"]"#).await.write(&file).await, &["PROJJSON", "half"]);
    let labelled = kelir::context().sql("SELECT ST_Point(1, 2, 990000) AS geom").await.unwrap();
    assert_eq!(lines(&written(&labelled, &file).await).await, lines(&labelled).await);
    assert!(String::from_utf8_lossy(&std::fs::read(&file).unwrap()).contains("EngineeringCRS"));
}
