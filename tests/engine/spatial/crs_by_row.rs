//! Geometry whose CRS differs by row, where it leaves a query or meets what needs one CRS.

use kelir::prelude::*;

use crate::support::{assert_fails, query};

const ZONES: &str =
    "(SELECT ST_Point(x, 2, srid) AS g FROM (VALUES (1, 32632), (3, 32633)) v(x, srid)) zones";

#[tokio::test]
async fn csv_holds_its_wkt_and_other_formats_refuse_it() {
    let folder = tempfile::tempdir().unwrap();
    let frame = kelir::context().sql(&format!("SELECT g FROM {ZONES}")).await.unwrap();
    let csv = folder.path().join("zones.csv");
    frame.write(&csv).await.unwrap();
    assert!(std::fs::read_to_string(csv).unwrap().contains("POINT(3 2)"));
    for name in ["zones.parquet", "zones.gpkg", "zones.fgb", "zones.geojson"] {
        assert_fails(frame.write(folder.path().join(name)).await, &["one CRS", "ST_Transform"]);
    }
}

#[tokio::test]
async fn what_needs_one_crs_says_so() {
    let context = kelir::context();
    for value in ["ST_Collect(g)", "ST_Extent(g)", "g::geography", "ST_DistanceSphere(g, g)", "ARRAY[g]"] {
        assert_fails(
            query(&context, &format!("SELECT {value} FROM {ZONES}")).await,
            &["one CRS", "ST_Transform"],
        );
    }
}

#[tokio::test]
async fn two_systems_in_one_row_are_an_error() {
    let sql = format!("SELECT ST_Distance(g, ST_Point(0, 0, 32632)) FROM {ZONES}");
    assert_fails(query(&kelir::context(), &sql).await, &["ST_Distance", "mixed SRID", "32633 != 32632"]);
}
