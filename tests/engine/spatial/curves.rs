//! Curves and surfaces are read with the vertices that PostGIS gives them, from every source.

use std::sync::mpsc::channel;

use crate::support::{Database, gdal, placements, query, read_path, rows_agree};

const CURVES: [&str; 14] = [
    "CIRCULARSTRING(0 0,1 1,2 0)",
    "CIRCULARSTRING(1 0,0.9 0.2,0.8 0.3,0.2 0.1,0.1 2)",
    "CIRCULARSTRING(0 0,2 0,0 0)",
    "CIRCULARSTRING Z(0 0 1,2 0 5,0 0 9)",
    "CIRCULARSTRING ZM(0 0 1 2,1 0.05 5 3,2 0 6 9)",
    "CIRCULARSTRING(0 0,1 0.001,2 0)",
    "CIRCULARSTRING(0 0,3 3,2 2,4 4,5 5)",
    "COMPOUNDCURVE((0 0,0 0,1 1),CIRCULARSTRING(1 1,2 3,4 1))",
    "CURVEPOLYGON(CIRCULARSTRING(0 0,9 0,0 0),(4 0,5 0,5 1,4 0))",
    "MULTICURVE((0 0,1 1),CIRCULARSTRING(0 0,1 2,3 0))",
    "MULTISURFACE(((5 5,6 5,6 6,5 5)),CURVEPOLYGON(COMPOUNDCURVE((0 0,2 0),(2 0,1 1,0 0))))",
    "GEOMETRYCOLLECTION(POINT(1 1),MULTICURVE(CIRCULARSTRING(0 0,1 2,3 0)))",
    "TRIANGLE((0 0,1 0,1 1,0 0))",
    "TIN(((0 0,1 0,1 1,0 0)),((0 0,1 1,0 1,0 0)))",
];

const BULGING: &str = "CURVEPOLYGON(COMPOUNDCURVE(CIRCULARSTRING(0 0,1 1,2 0),(2 0,0 0)))";

#[tokio::test]
async fn wkt_and_wkb_give_the_vertices_of_postgis() {
    let database = Database::new("").await;
    let context = kelir::context();
    for curve in CURVES {
        let sql =
            format!("SELECT ST_AsEWKT(ST_ForceSFS(g), 7), g::text FROM (SELECT '{curve}'::geometry AS g) t");
        let expected = database.answer(&sql).await.remove(0);
        for input in [curve, expected[1].as_str()] {
            let found = query(&context, &format!("SELECT ST_AsEWKT('{input}'::geometry, 7)")).await.unwrap();
            assert_eq!(found[0][0], expected[0], "{input}");
        }
    }
}

#[tokio::test]
async fn a_file_warns_once_of_the_geometries_that_have_arcs() {
    let folder = tempfile::tempdir().unwrap();
    let straight = "CURVEPOLYGON(COMPOUNDCURVE((0 0,2 0),(2 0,1 0.5,0 0)))";
    let csv = format!("id,WKT\n1,\"{BULGING}\"\n2,\"{straight}\"\n3,\"{BULGING}\"\n");
    std::fs::write(folder.path().join("t.csv"), csv).unwrap();
    for name in ["t.gpkg", "t.fgb"] {
        gdal(folder.path(), &format!("ogr2ogr -oo KEEP_GEOM_COLUMNS=NO -nlt CURVEPOLYGON {name} t.csv"));
    }
    for (name, column) in [("t.csv", "\"WKT\""), ("t.gpkg", "geom"), ("t.fgb", "geom")] {
        let sql = format!("SELECT ST_NPoints({column}) FROM t ORDER BY id");
        let (rows, warnings) = read_path(folder.path().join(name), "", &sql).await.unwrap();
        assert_eq!(rows, ["66", "4", "66"], "{name}");
        assert_eq!(warnings.matches("2 geometries have arcs").count(), 1, "{name}: {warnings}");
    }
}

#[tokio::test]
async fn a_table_of_curves_gives_the_same_rows_on_every_platform() {
    let database = Database::new(&format!(
        "CREATE TABLE declared AS SELECT i AS id, ST_Translate('{BULGING}'::geometry, 3 * i, 0)::geometry(CurvePolygon) AS geom
           FROM generate_series(0, 299) i;
         CREATE TABLE late AS SELECT id, CASE WHEN id = 299 THEN geom ELSE ST_Envelope(geom) END AS geom FROM declared;
         CREATE INDEX ON declared USING gist (geom); CREATE INDEX ON late USING gist (geom)"
    ))
    .await;
    let context = database.context().await;
    for table in ["declared", "late"] {
        for sql in [
            "SELECT id, GeometryType(geom), ST_NPoints(geom), ST_Length(ST_ExteriorRing(geom)) FROM @ WHERE id = 299",
            "SELECT id FROM @ WHERE ST_Intersects(geom, ST_Point(898, 0.9))",
            "SELECT id FROM @ ORDER BY geom <-> ST_Point(897.1, 2) LIMIT 3",
        ] {
            let linear = format!("(SELECT id, ST_CurveToLine(geom) AS geom FROM {table}) t");
            let expected = database.answer(&sql.replace('@', &linear)).await;
            for (placement, context) in placements(&context) {
                let found = query(&context, &sql.replace('@', &format!("pg.{table}"))).await.unwrap();
                assert!(rows_agree(&found, &expected), "{sql} of {table} on {placement}: {found:?}");
            }
        }
    }

    for (table, count) in [("declared", "300 geometries have arcs"), ("late", "1 geometry has arcs")] {
        let (sender, receiver) = channel();
        let context = context.clone().with_warnings(move |warning| drop(sender.send(warning.to_owned())));
        query(&context, &format!("SELECT geom FROM pg.{table}")).await.unwrap();
        let warnings: Vec<String> = receiver.try_iter().collect();
        assert!(warnings.len() == 1 && warnings[0].contains(count), "{table}: {warnings:?}");
    }
}

#[tokio::test]
async fn constants_with_arcs_warn_once() {
    let (sender, receiver) = channel();
    let context = kelir::context().with_warnings(move |warning| drop(sender.send(warning.to_owned())));
    let sql =
        format!("SELECT ST_NPoints('{BULGING}'::geometry), ST_NPoints(ST_GeomFromText('{}'))", CURVES[0]);
    assert_eq!(query(&context, &sql).await.unwrap(), [["66", "65"]]);
    let warnings: Vec<String> = receiver.try_iter().collect();
    assert!(warnings.len() == 1 && warnings[0].contains("2 geometries have arcs"), "{warnings:?}");
}
