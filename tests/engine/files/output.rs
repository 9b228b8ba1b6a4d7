//! Writing files.

use std::sync::Arc;

use kelir::arrow::array::{ArrayRef, Int8Array, RecordBatch};
use kelir::prelude::*;
use kelir::{Format, WriteOptions};

use crate::support::{agree, assert_fails, lattice, query, read_path, with_warnings};

const ROWS: &str = "SELECT id, name, size, open, CAST(day AS date) AS day, CAST(at AS timestamptz) AS at, ST_GeomFromText(wkt, 25832) AS geom FROM (VALUES
    (3, 'a, \"b\"', CAST(2 AS double), true, '2024-01-31', '2024-01-31T08:00:00.123456Z', 'POINT Z (500000 5000000 3)'),
    (2, '', 0.1, false, NULL, NULL, 'MULTIPOLYGON Z (((0 0 1,0 9 1,9 9 1,0 0 1),(1 2 1,1 3 1,2 3 1,1 2 1)),((20 0 1,20 9 1,29 9 1,20 0 1)))'),
    (1, NULL, NULL, NULL, NULL, NULL, NULL),
    (0, 'é', -1e300, NULL, NULL, NULL, 'LINESTRING EMPTY')) v(id, name, size, open, day, at, wkt) ORDER BY id DESC";

#[tokio::test]
async fn each_format_gives_back_its_rows_types_and_crs() {
    let folder = tempfile::tempdir().unwrap();
    let context = kelir::context();
    let frame = context.sql(ROWS).await.unwrap();
    context.register("t", frame.clone());
    let columns = "id, name, size, open, day, at, arrow_typeof(size), arrow_typeof(open), arrow_typeof(day)";
    for (name, options, geometry) in [
        ("t.parquet", "", "geom"),
        ("t.gpkg", "", "geom"),
        ("t.fgb", "", "geom"),
        ("t.csv", "crs=25832", "geom"),
        ("t.tsv", "crs=25832", "geom"),
        ("t.geojson", "", "ST_Transform(geom, 4326)"),
        ("t.geojsonl", "", "ST_Transform(geom, 4326)"),
    ] {
        let file = folder.path().join(name);
        assert_eq!(frame.write(&file).await.unwrap(), 4);
        let expected =
            query(&context, &format!("SELECT {columns}, ST_AsEWKT({geometry}) FROM t ORDER BY id DESC"))
                .await
                .unwrap();
        let (found, warnings) =
            read_path(&file, options, &format!("SELECT {columns}, ST_AsEWKT(geom) FROM t")).await.unwrap();
        let is_same =
            found.len() == 4 && found.iter().zip(&expected).all(|(found, row)| agree(found, &row.join("|")));
        assert!(is_same && warnings.is_empty(), "{name}: {found:#?} {expected:?} {warnings}");

        assert_eq!(frame.clone().limit(0).unwrap().write(&file).await.unwrap(), 0);
        assert_eq!(read_path(&file, "", "SELECT count(geom) FROM t").await.unwrap().0, ["0"], "{name}");
    }
}

#[tokio::test]
async fn a_failure_leaves_the_old_file_in_each_format() {
    let folder = tempfile::tempdir().unwrap();
    let context = kelir::context();
    lattice(&context, "lattice", 20_000).await;
    let failing = context.sql("SELECT 1 / (id - 19999) AS n, geom FROM lattice").await.unwrap();
    for extension in ["parquet", "gpkg", "fgb", "csv", "geojson", "png"] {
        let file = folder.path().join("t").with_extension(extension);
        std::fs::write(&file, "old").unwrap();
        assert_fails(failing.write(&file).await, &["zero"]);
        assert_eq!(
            (std::fs::read_to_string(&file).unwrap().as_str(), std::fs::read_dir(&folder).unwrap().count()),
            ("old", 1)
        );
        std::fs::remove_file(file).unwrap();
    }
    assert_fails(failing.write(folder.path().join("t.shp")).await, &["does not write Shapefile"]);
    assert_fails(failing.write(folder.path().join("no/t.csv")).await, &["cannot write", "t.csv"]);
}

#[tokio::test]
async fn more_columns_than_flatgeobuf_numbers_are_refused() {
    let folder = tempfile::tempdir().unwrap();
    let values = Arc::new(Int8Array::from(vec![1])) as ArrayRef;
    let batch = RecordBatch::try_from_iter((0..65_536).map(|i| (format!("c{i}"), values.clone()))).unwrap();
    let frame = kelir::context().batches("wide", vec![batch]).unwrap();
    assert_fails(frame.write(folder.path().join("t.fgb")).await, &["at most 65535 columns"]);
    assert_eq!(std::fs::read_dir(&folder).unwrap().count(), 0);
}

async fn text(frame: &Frame, options: WriteOptions) -> kelir::Result<String> {
    let mut out = Vec::new();
    frame.write_text(&mut out, options).await.map(|_| String::from_utf8(out).unwrap())
}

#[tokio::test]
async fn a_spreadsheet_gets_no_formula_and_geojson_no_unmarked_crs() {
    let (context, warnings) = with_warnings();
    let frame = context.sql("SELECT '=1+1' AS \"@a\", -5 AS n, ' -x;=y' AS b").await.unwrap();
    assert_eq!(text(&frame, WriteOptions::default()).await.unwrap(), "@a,n,b\n=1+1,-5,\" -x;=y\"\n");
    assert_eq!(
        text(&frame, WriteOptions::default().for_spreadsheet()).await.unwrap(),
        "\u{feff}'@a,n,b\n'=1+1,-5,\"' -x;=y\"\n"
    );

    let needs_grid = context.sql("SELECT ST_Point(-63, 18, 4600) AS geom").await.unwrap();
    let as_format = |format| WriteOptions::default().with_format(format);
    assert!(text(&needs_grid, as_format(Format::GeoJson)).await.unwrap().contains("EPSG:4600"));
    assert!(warnings.try_recv().unwrap().contains("crs member"));
    assert_fails(text(&needs_grid, as_format(Format::GeoJsonSeq)).await, &["lon/lat", "grid"]);
}

#[tokio::test]
async fn a_map_shows_shapes_and_for_many_rows_their_density() {
    let folder = tempfile::tempdir().unwrap();
    let context = kelir::context();
    let draw = async |sql: &str, name: &str| {
        context
            .sql(sql)
            .await?
            .write(folder.path().join(name))
            .await
            .map(|_| std::fs::read(folder.path().join(name)).unwrap())
    };
    let ring = "SELECT 'POLYGON((0 0,8 0,8 4,0 4,0 0),(1 2,3 2,3 3.5,1 3.5,1 2))'::geometry";
    let picture = tiny_skia::Pixmap::decode_png(&draw(ring, "t.png").await.unwrap()).unwrap();
    let is_white = |x, y| picture.pixel(x, y).unwrap().red() == 255;
    assert_eq!((picture.width(), picture.height()), (1600, 824));
    assert_eq!(
        [is_white(5, 5), is_white(400, 250), is_white(400, 600), is_white(1200, 250)],
        [true, true, false, false]
    );
    assert_eq!(String::from_utf8(draw(ring, "t.svg").await.unwrap()).unwrap().matches("<path").count(), 1);

    lattice(&context, "lattice", 60_000).await;
    let many = String::from_utf8(draw("SELECT * FROM lattice", "t.svg").await.unwrap()).unwrap();
    assert!(many.contains("The density of 60000 rows") && many.matches("<path").count() <= 7);
    assert_fails(draw("SELECT 1", "t.png").await, &["geometry column"]);
}

#[tokio::test]
async fn csv_that_could_mislead_a_reader_is_quoted() {
    for (sql, expected) in
        [("SELECT 5 AS \"2020\", 'a;b' AS v", "\"2020\",v\n5,a;b\n"), ("SELECT 'a;b' AS v", "v\n\"a;b\"\n")]
    {
        assert_eq!(
            text(&kelir::context().sql(sql).await.unwrap(), WriteOptions::default()).await.unwrap(),
            expected
        );
    }
}
