//! Cases of functions that the walk over all declarations does not reach.

use std::collections::BTreeSet;

use kelir::prelude::*;

use crate::support::{Database, assert_fails, query, rows, rows_agree};

const SHAPES: &str = "
CREATE TABLE shapes AS SELECT id::int, wkt::geometry AS geom FROM unnest(ARRAY[
  'POINT(1.25 2.5)', 'POINT ZM (3 1 7 8)', 'POINT EMPTY', NULL, 'LINESTRING(0 0, 4 0.1, 4 3, 1 4)', 'LINESTRING Z (0 0 1, 5 0 2, 5 5 3, 0 0 1)',
  'POLYGON((0 0, 6 0, 6.1 3, 6 6, 0 6, 0 0), (1 1, 1 2, 2 2, 1 1))', 'POLYGON EMPTY', 'MULTIPOINT(1 1, 3 2, 2 5)',
  'MULTILINESTRING((0 1, 2 3), (5 5, 7 5, 7 7))', 'MULTIPOLYGON(((0 0, 2 0, 0 2, 0 0)), ((3 3, 7 3, 7 8, 3 3)))'
]) WITH ORDINALITY AS t(wkt, id)";

/// Each shape with each set of ordinates.
pub(super) const WITH_Z_AND_M: &str = "
CREATE TABLE shapes AS
SELECT shape::int, ordinates::int, CASE ordinates WHEN 1 THEN ST_Force2D(wkt::geometry)
  WHEN 2 THEN ST_Force3DZ(wkt::geometry) WHEN 3 THEN ST_Force3DM(wkt::geometry) ELSE wkt::geometry END AS geom
FROM generate_series(1, 4) ordinates, unnest(ARRAY[
  'POLYGON ZM ((0 0 1 2, 6 0 3 4, 6 6 5 6, 0 6 7 8, 0 0 1 2), (1 1 9 1, 1 2 8 2, 2 2 7 3, 1 1 9 1))',
  'LINESTRING ZM (-1 3 1 5, 3 3.5 9 6, 8 3 2 7, 8 9 4 8)', 'POINT ZM (3 1 7 8)', 'LINESTRING ZM EMPTY', NULL,
  'POINT ZM EMPTY', 'POLYGON ZM EMPTY', 'LINESTRING ZM (7 7 1 2, 3 1 3 4)',
  'LINESTRING ZM (0.5 0 1 1, 5 0 2 2, 5 5 3 3, 0.5 0 1 1)', 'MULTIPOINT ZM (1 4 1 2, 3 2 3 4, 9 5 5 6)',
  'MULTILINESTRING ZM ((0 1 1 2, 2 4 3 4), (5 5 5 6, 7 5 7 8, 7 7 9 0))',
  'MULTIPOLYGON ZM (((-2 0 1 2, 3 -1 3 4, -1 4 5 6, -2 0 1 2)), ((4 2 7 8, 9 2 9 1, 9 8 2 3, 4 2 7 8)))',
  'GEOMETRYCOLLECTION ZM (POINT ZM (9 1 2 3), LINESTRING ZM (1 5 1 2, 2 8 3 4))', 'GEOMETRYCOLLECTION ZM EMPTY'
]) WITH ORDINALITY AS t(wkt, shape)";

/// The ordinates and the vertices of WKT, in any order.
pub(super) fn vertices(wkt: &str) -> BTreeSet<&str> {
    wkt.split(['(', ')', ',']).collect()
}

#[tokio::test]
async fn aggregates_of_one_row_nulls_and_empties_keep_what_postgis_keeps() {
    let database = Database::new(WITH_Z_AND_M).await;
    let context = database.context().await.with_platform(Local::ID);
    context.register("shapes", context.table("pg.shapes").await.unwrap());
    for groups in [
        "WHERE shape <= 12 GROUP BY shape, ordinates ORDER BY shape, ordinates",
        "WHERE shape IN (3, 5, 6) GROUP BY ordinates ORDER BY ordinates",
        "WHERE shape IN (4, 5, 6, 7) GROUP BY ordinates ORDER BY ordinates",
        "WHERE shape IN (3, 4, 8, 10) GROUP BY ordinates ORDER BY ordinates",
        "WHERE shape IN (1, 5, 7, 12) GROUP BY ordinates ORDER BY ordinates",
    ] {
        let sql = format!(
            "SELECT ST_AsText(ST_Collect(geom ORDER BY shape)), ST_AsText(ST_MakeLine(geom ORDER BY shape)),
               ST_AsText(ST_Extent(geom)) FROM shapes {groups}"
        );
        assert_eq!(query(&context, &sql).await.unwrap(), database.answer(&sql).await, "{groups}");

        let sql = format!(
            "SELECT ST_AsText(ST_Points(ST_Union(geom)), 6), ST_GeometryType(ST_Union(geom)) FROM shapes {groups}"
        );
        let found = query(&context, &sql).await.unwrap();
        let expected = database.answer(&sql).await;
        assert_eq!(found.len(), expected.len(), "{groups}");
        for (ours, theirs) in found.iter().zip(&expected) {
            assert_eq!((vertices(&ours[0]), &ours[1]), (vertices(&theirs[0]), &theirs[1]), "{groups}");
        }
    }
}

async fn assert_values(cases: &[(&str, &str)]) {
    let context = kelir::context();
    for (expression, expected) in cases {
        assert_eq!(
            query(&context, &format!("SELECT {expression}")).await.unwrap(),
            [[*expected]],
            "{expression}"
        );
    }
}

const LINE_OF_ONE_POINT: &str = "ST_MakeLine(ST_MakePoint(1, 2, 3), ST_GeomFromText('POINT EMPTY'))";

/// The values are those of PostGIS 3.6.
#[tokio::test]
async fn nulls_empties_and_lines_of_one_point() {
    let line = LINE_OF_ONE_POINT;
    assert_values(&[
        ("ST_AsText(ST_Collect(NULL, ST_Point(1, 2)))", "POINT(1 2)"),
        ("ST_AsText(ST_Force2D('MULTIPOINT Z (EMPTY)'))", "MULTIPOINT EMPTY"),
        ("ST_AsText(ST_Simplify('MULTILINESTRING(EMPTY,(0 0,2 0))', 1))", "MULTILINESTRING(EMPTY,(0 0,2 0))"),
        ("ST_AsText(ST_ConvexHull('LINESTRING Z (5 5 1,1 1 2)'))", "LINESTRING Z (5 5 1,1 1 2)"),
        ("ST_AsText(ST_LineInterpolatePoint('LINESTRING Z (0 0 1,0 0 5,1 0 7)', 0))", "POINT Z (0 0 1)"),
        (&format!("ST_AsText({line})"), "LINESTRING Z (1 2 3)"),
        (&format!("ST_AsText(ST_Simplify({line}, 1))"), "LINESTRING Z (1 2 3)"),
        (&format!("ST_AsText(ST_Centroid({line}))"), "POINT(1 2)"),
        (&format!("ST_AsText(ST_LineInterpolatePoint({line}, 0.5))"), "POINT Z (1 2 3)"),
        (&format!("ST_LineLocatePoint({line}, ST_Point(3, 3))"), "0"),
        (&format!("ST_Length({line})"), "0"),
        (&format!("ST_Distance({line}, ST_Point(1, 3))"), "1"),
        (&format!("ST_Intersects({line}, ST_MakeEnvelope(0, 0, 5, 5))"), "true"),
    ])
    .await;
}

/// The values are those of PostGIS 3.6, from which 3.3 differs in the first three.
#[cfg(feature = "geos")]
#[tokio::test]
async fn z_through_geos() {
    let line = LINE_OF_ONE_POINT;
    assert_values(&[
        ("ST_AsText(ST_PointOnSurface('POINT Z (3 1 7)'))", "POINT(3 1)"),
        ("ST_AsText(ST_Difference('POINT Z (1 1 7)', 'LINESTRING Z (1 1 1,5 2 2)'))", "POINT Z EMPTY"),
        ("ST_AsText(ST_Intersection('POINT Z (9 9 7)', 'LINESTRING Z (1 1 1,5 2 2)'))", "POINT Z EMPTY"),
        ("ST_AsText(ST_PointOnSurface('LINESTRING ZM (0 0 1 5,2 1 9 9,4 0 2 6)'))", "POINT Z (2 1 9)"),
        ("ST_AsText(ST_Union('POINT(1 1)', 'LINESTRING Z (1 1 1,5 2 2)'))", "LINESTRING Z (1 1 1,5 2 2)"),
        (
            "ST_AsText(ST_Intersection('LINESTRING Z (0 0 0,4 0 8)', 'LINESTRING(1 -1,1 1)'))",
            "POINT Z (1 0 2)",
        ),
        (
            "ST_GeometryType(ST_MakeValid('MULTIPOLYGON(((0 0,4 0,0 4,0 0)),((0 0,4 0,0 4,0 0)))'))",
            "ST_MultiPolygon",
        ),
        (&format!("ST_IsValid({line})"), "false"),
        (&format!("ST_AsText(ST_MakeValid({line}))"), "POINT Z (1 2 3)"),
    ])
    .await;
    let mixed = query(&kelir::context(), "SELECT ST_Union('POINT Z (1 1 7)', 'POINT(9 1)')").await;
    assert_fails(mixed, &["with and without Z", "ST_Force2D"]);
}

#[tokio::test]
async fn a_point_in_overlapping_parts_lies_where_the_server_says() {
    let database = Database::new(
        "CREATE TABLE areas AS SELECT id::int, wkt::geometry AS geom FROM unnest(ARRAY[
           'MULTIPOLYGON(((0 0, 4 0, 4 4, 0 4, 0 0)), ((2 2, 2 6, 6 6, 6 2, 2 2)))',
           'MULTIPOLYGON(((2 2, 6 2, 6 6, 2 6, 2 2)), ((0 0, 4 0, 4 4, 0 4, 0 0)))',
           'MULTIPOLYGON(((0 0, 6 0, 6 6, 0 6, 0 0), (1 1, 5 1, 5 5, 1 5, 1 1)), ((2 2, 7 2, 7 4, 2 4, 2 2)))'
         ]) WITH ORDINALITY AS t(wkt, id);
         CREATE TABLE spots AS SELECT i AS id, ST_Point(i % 15 / 2.0, i / 15 / 2.0) AS geom FROM generate_series(0, 224) i",
    )
    .await;
    let context = database.context().await;
    for table in ["areas", "spots"] {
        context.register(table, context.table(&format!("pg.{table}")).await.unwrap());
    }
    for condition in [
        "ST_Intersects(a.geom, s.geom)",
        "ST_Contains(a.geom, s.geom)",
        "ST_Within(s.geom, a.geom)",
        "ST_Covers(a.geom, s.geom)",
        "ST_DWithin(a.geom, s.geom, 0.1)",
    ] {
        let sql = format!(
            "SELECT a.id AS area, s.id AS spot FROM areas a JOIN spots s ON {condition} ORDER BY 1, 2"
        );
        let expected = database.answer(&sql).await;
        for (placement, context) in crate::support::placements(&context) {
            assert_eq!(query(&context, &sql).await.unwrap(), expected, "{condition} on {placement}");
        }
    }
}

#[tokio::test]
async fn aggregates_and_what_runs_only_here() {
    let database = Database::new(SHAPES).await;
    let context = database.context().await;
    context.register("shapes", context.table("pg.shapes").await.unwrap());
    let lon_lat = "ST_SetSRID(ST_Translate(geom, 5, 45), 4326)";
    for (ours, theirs) in [
        (
            "ST_AsGeoJSON(ST_Scale(geom, 0.1234567, 1), 4), ST_AsGeoJSON(ST_SetSRID(geom, 3857)) FROM shapes",
            None,
        ),
        (
            &format!(
                "ST_AsEWKT(ST_Transform({lon_lat}, 3857)), ST_AsText(ST_Transform({lon_lat}, 25832)) FROM shapes"
            ),
            None,
        ),
        (&format!("ST_AsText(ST_Transform(ST_Transform({lon_lat}, 32632), 2154)) FROM shapes"), None),
        (
            "ST_AsText(ST_Collect(geom ORDER BY id DESC)), ST_AsText(ST_MakeLine(geom ORDER BY id DESC)) FROM shapes WHERE id IN (1, 3, 4, 5, 9)",
            None,
        ),
        ("ST_NumGeometries(ST_Collect(geom)), ST_Area(ST_Union(geom)) FROM shapes WHERE id > 6", None),
        (
            "ST_Relate(geom, ST_MakeEnvelope(0, 0, 3, 3)), ST_Relate(geom, geom, 'T*F**FFF*')::text FROM shapes WHERE ST_GeometryType(geom) <> 'ST_GeometryCollection' AND NOT ST_IsEmpty(geom)",
            None,
        ),
        ("ST_Extent(geom) FROM shapes", Some("ST_Extent(geom)::text FROM shapes")),
    ] {
        let expected = database.answer(&format!("SELECT {}", theirs.unwrap_or(ours))).await;
        for (placement, context) in crate::support::placements(&context) {
            let found = rows(&context.sql(&format!("SELECT {ours}")).await.unwrap()).await.unwrap();
            assert!(rows_agree(&found, &expected), "{ours} on {placement}\n{found:?}\n{expected:?}");
        }
    }
}

#[tokio::test]
async fn what_this_process_cannot_compute_runs_on_the_server_or_names_the_remedy() {
    let alone = kelir::context();
    let attached = Database::new("").await.context().await;
    let in_metres = "SELECT ST_NPoints(ST_Buffer(ST_Point(11, 48)::geography, 100))";
    let in_plane = "SELECT ST_NPoints(ST_Buffer(ST_Point(11, 48), 1))";
    for sql in [in_metres, in_plane] {
        match cfg!(feature = "geos") {
            true => assert_eq!(query(&alone, sql).await.unwrap(), [["33"]]),
            false => assert_fails(query(&alone, sql).await, &["ST_Buffer", "--features geos"]),
        }
        assert_eq!(query(&attached, sql).await.unwrap(), [["33"]]);
    }
}

#[test]
fn the_reference_is_current() {
    let page = concat!(env!("CARGO_MANIFEST_DIR"), "/docs/functions.md");
    if std::env::var_os("KELIR_UPDATE_DOCS").is_some() {
        std::fs::write(page, kelir::function_reference()).unwrap();
    }
    assert!(
        std::fs::read_to_string(page).unwrap() == kelir::function_reference(),
        "run this test with KELIR_UPDATE_DOCS=1"
    );
}
