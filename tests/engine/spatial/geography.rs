//! `geography` keeps its CRS and its edges, in casts and in files.

use std::fs::File;
use std::path::Path;
use std::sync::Arc;

use kelir::arrow::array::{Array, RecordBatch};
use kelir::arrow::datatypes::{Field, Schema};
use kelir::arrow::ipc::writer::FileWriter;
use kelir::{GeometryType, ParquetWriter, WriteFiles};
use parquet::arrow::ArrowWriter;
use parquet::file::metadata::KeyValue;
use parquet::file::reader::{FileReader, SerializedFileReader};

use crate::support::{Database, assert_fails, placements, query, read, read_path, rows_agree, with_warnings};

/// By PostGIS it is 7,545,460 m long, and it passes 67.24° north.
const ROUTE: &str = "'LINESTRING(-60 50, 60 50)'";
const LENGTH: &str = "SELECT CAST(ST_Length(geom) AS bigint) FROM t";

async fn batch(value: &str) -> RecordBatch {
    let frame = kelir::context().sql(&format!("SELECT {value} AS geom")).await.unwrap();
    frame.collect().await.unwrap().remove(0)
}

async fn write_parquet(value: &str, path: &Path) {
    let batch = batch(value).await;
    let mut writer = ParquetWriter::new(File::create(path).unwrap(), &batch.schema()).unwrap();
    writer.write(&batch).unwrap();
    writer.finish().unwrap();
}

#[tokio::test]
async fn parquet_keeps_spherical_edges_and_boxes_that_hold_them() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("route.parquet");
    write_parquet(&format!("{ROUTE}::geography"), &path).await;
    assert_eq!(read_path(&path, "", LENGTH).await.unwrap(), (vec!["7545460".to_owned()], String::new()));
    for (condition, expected) in [
        ("ST_Intersects(geom, ST_MakeEnvelope(-1, 67, 1, 68))", "1"),
        ("ST_Intersects(geom::geometry, ST_MakeEnvelope(-1, 67, 1, 68))", "0"),
        ("ST_Intersects(geom::geometry, ST_Point(0, 50))", "1"),
    ] {
        let sql = format!("SELECT count(*) FROM t WHERE {condition}");
        assert_eq!(read_path(&path, "", &sql).await.unwrap().0, [expected], "{condition}");
    }

    let file = SerializedFileReader::new(File::open(&path).unwrap()).unwrap();
    let pairs = file.metadata().file_metadata().key_value_metadata().unwrap();
    let geo = pairs.iter().find(|pair| pair.key == "geo").unwrap().value.as_deref().unwrap();
    let geo: serde_json::Value = serde_json::from_str(geo).unwrap();
    assert_eq!(geo["columns"]["geom"]["edges"], "spherical");
    let top = (50f64.to_radians().tan() / 60f64.to_radians().cos()).atan().to_degrees();
    assert!((geo["columns"]["geom"]["bbox"][3].as_f64().unwrap() - top).abs() < 1e-9, "{geo}");

    write_parquet(&format!("ST_GeomFromText({ROUTE}, 4326)"), &folder.path().join("planar.parquet")).await;
    assert_fails(read_path(folder.path(), "", LENGTH).await, &["geography in", "geometry in"]);
}

#[tokio::test]
async fn arrow_keeps_spherical_edges() {
    let batch = batch(&format!("{ROUTE}::geography")).await;
    let mut writer = FileWriter::try_new(Vec::new(), &batch.schema()).unwrap();
    writer.write(&batch).unwrap();
    assert_eq!(read("t.arrow", writer.into_inner().unwrap(), LENGTH).await.unwrap(), ["7545460"]);
}

#[tokio::test]
async fn another_writers_box_on_the_sphere_skips_no_row_in_the_plane() {
    let folder = tempfile::tempdir().unwrap();
    // On the sphere each line runs along one meridian.
    for (name, line, longitude) in [("a", "LINESTRING(10 80, 100 90)", 10), ("b", "LINESTRING(0 0, 0 1)", 0)]
    {
        let column = batch(&format!("'{line}'::geometry")).await.column(0).clone();
        let schema = Arc::new(Schema::new(vec![Field::new("geom", column.data_type().clone(), true)]));
        let file = File::create(folder.path().join(format!("{name}.parquet"))).unwrap();
        let mut writer = ArrowWriter::try_new(file, schema.clone(), None).unwrap();
        writer.write(&RecordBatch::try_new(schema, vec![column]).unwrap()).unwrap();
        let column = serde_json::json!({"edges": "spherical", "bbox": [longitude, 0, longitude, 90]});
        let geo = serde_json::json!({"columns": {"geom": column}});
        writer.append_key_value_metadata(KeyValue::new("geo".into(), geo.to_string()));
        writer.close().unwrap();
    }
    let sql = "SELECT count(*) FROM t WHERE ST_Intersects(geom::geometry, ST_Point(55, 85))";
    assert_eq!(read_path(folder.path(), "", sql).await.unwrap().0, ["1"]);
}

#[tokio::test]
async fn geography_keeps_its_crs_and_is_measured_only_on_a_known_ellipsoid() {
    let context = kelir::context();
    for value in ["'POINT(1 2)'::geography(Point, 4269)", "ST_Point(1, 2, 4269)::geography"] {
        let schema = batch(value).await.schema();
        let expected = GeometryType::geography_in(kelir::Crs::Srid(4269));
        assert_eq!(GeometryType::from_metadata(schema.field(0).metadata()), Some(expected), "{value}");
    }
    let other = "SELECT ST_Point(1, 2, 4326)::geography(Point, 4269)";
    assert_fails(query(&context, other).await, &["EPSG:4326", "EPSG:4269"]);
    assert_fails(query(&context, "SELECT 'POINT(1 2)'::geography(Point, 3857)").await, &["EPSG:3857"]);

    let line = |srid: i32| format!("'SRID={srid};LINESTRING(-100 40, -80 45)'::geography");
    let length = query(&context, &format!("SELECT ST_Length({})", line(4269))).await.unwrap();
    assert!(rows_agree(&length, &[vec!["1729891.9271104455".to_owned()]]), "{length:?}");
    for (srid, ellipsoid) in [(4267, "Clarke 1866"), (4277, "Airy 1830")] {
        let line = line(srid);
        assert_fails(
            query(&context, &format!("SELECT ST_Length({line})")).await,
            &[ellipsoid, "ST_Transform"],
        );
        let meets = format!("SELECT ST_Intersects({line}, ST_Point(-100, 40))");
        assert_eq!(query(&context, &meets).await.unwrap(), [["true"]]);
    }
}

const ZONES: &str = "
CREATE TABLE zones AS SELECT id::int, wkt::geography AS place FROM unnest(ARRAY[
  'POLYGON((179 -1, -179 -1, -179 1, 179 1, 179 -1))', 'POLYGON((-60 50, 0 20, 60 50, -60 50))', 'LINESTRING(-1 0, 1 0)'
]) WITH ORDINALITY AS t(wkt, id);
CREATE TABLE ships AS SELECT id::int, wkt::geography AS place FROM unnest(ARRAY[
  'POINT(179.5 0)', 'POINT(-179.5 0.5)', 'POINT(0 60)', 'POINT(0 70)', 'POINT(0 0)', 'POINT(0 1e-10)', 'POINT EMPTY', NULL
]) WITH ORDINALITY AS t(wkt, id)";

#[tokio::test]
async fn predicates_on_the_sphere_give_the_servers_rows() {
    let database = Database::new(ZONES).await;
    for (placement, context) in placements(&database.context().await) {
        for condition in [
            "ST_Intersects(z.place, s.place)",
            "ST_Intersects(z.place, s.place::geometry)",
            "ST_Covers(z.place, s.place)",
            "ST_CoveredBy(s.place, z.place)",
        ] {
            let sql =
                format!("SELECT z.id, s.id FROM pg.zones z JOIN pg.ships s ON {condition} ORDER BY 1, 2");
            let expected = database.answer(&sql.replace("pg.", "")).await;
            assert_eq!(query(&context, &sql).await, Ok(expected), "{condition} on {placement}");
        }
        let near = "SELECT ST_Intersects(place, ST_Point(0, 1e-12)) FROM pg.zones WHERE id = 3";
        assert_eq!(query(&context, near).await.unwrap(), [["true"]], "{placement}");
        let lines = "SELECT id FROM pg.zones WHERE ST_Covers(place, 'LINESTRING(-10 55, 10 55)'::geography)";
        assert_eq!(query(&context, lines).await.unwrap(), [["2"]], "{placement}");
    }
}

#[tokio::test]
async fn a_layer_warns_that_it_keeps_no_geography() {
    let folder = tempfile::tempdir().unwrap();
    for name in ["route.gpkg", "route.fgb"] {
        let (context, warnings) = with_warnings();
        let frame = context.sql(&format!("SELECT {ROUTE}::geography AS geom")).await.unwrap();
        frame.write(folder.path().join(name)).await.unwrap();
        assert!(warnings.try_iter().any(|warning| warning.contains("read back as geometry")), "{name}");
    }
}

#[tokio::test]
async fn a_cast_column_is_brought_into_range_on_every_platform() {
    let database = Database::new(
        "CREATE TABLE t AS SELECT n, ST_Point(x, 10, 4326)::geometry(Point, 4326) AS geom
         FROM (VALUES (1, 200), (2, -160.1), (3, -520.05), (4, 20)) v(n, x)",
    )
    .await;
    let context = database.context().await;
    context.register("t", context.table("pg.t").await.unwrap());
    let near = "ST_DWithin(g, 'POINT(-160 10)'::geography, 50000)";
    for sql in [
        format!("SELECT n FROM (SELECT n, geom::geography AS g FROM t) u WHERE {near} ORDER BY n"),
        format!(
            "SELECT n, ST_AsText(g) FROM (SELECT n, geom::geography AS g FROM t) u WHERE {near} ORDER BY n"
        ),
    ] {
        let expected = database.answer(&sql).await;
        for (place, context) in placements(&context) {
            assert!(rows_agree(&query(&context, &sql).await.unwrap(), &expected), "{place}: {sql}");
        }
    }
}

#[tokio::test]
async fn a_cast_column_that_is_only_measured_is_read_bare() {
    let context = kelir::context();
    context.register("t", context.batches("t", vec![batch("ST_Point(200, 10)").await]).unwrap());
    for (test, is_coerced) in [("ST_Length(g) < 1", false), ("ST_AsText(g) <> ''", true)] {
        let sql = format!("SELECT 1 AS v FROM (SELECT geom::geography AS g FROM t) u WHERE {test}");
        let plan = context.sql(&sql).await.unwrap().explain().await.unwrap().to_string();
        assert_eq!(plan.contains("geography(geometry)"), is_coerced, "{plan}");
    }
}
