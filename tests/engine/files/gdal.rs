//! GeoPackage and FlatGeobuf, with GDAL as the other side.

use kelir::prelude::*;

use crate::support::{assert_fails, gdal, lattice, lines, only, read, read_path, read_with};

const TYPED: &str = r#"{"type": "FeatureCollection", "features": [
{"type": "Feature", "properties": {"n": 5000000000, "size": 0.5, "open": true, "name": "é", "at": "2024-01-31T08:00:00+01:00"},
 "geometry": {"type": "GeometryCollection", "geometries": [{"type": "Point", "coordinates": [1, 2, 3]},
   {"type": "MultiLineString", "coordinates": [[[0, 0, 0], [1, 1, 1]], [[2, 2, 2], [3, 3, 3]]]}]}},
{"type": "Feature", "properties": {}, "geometry": {"type": "GeometryCollection", "geometries": [{"type": "Point", "coordinates": [4, 5, 6]}]}}]}"#;

#[tokio::test]
async fn what_gdal_writes_has_the_rows_of_its_source() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("in.geojson"), TYPED).unwrap();
    let sql = "SELECT n, size, open, name, at, geom, ST_SRID(geom) FROM t";
    let expected = read("t.geojson", TYPED, sql).await.unwrap();
    for (name, options) in [("t.gpkg", ""), ("t.fgb", "-lco SPATIAL_INDEX=NO")] {
        gdal(folder.path(), &format!("ogr2ogr {name} in.geojson -a_srs EPSG:4326 {options}"));
        assert_eq!(read_path(folder.path().join(name), "", sql).await.unwrap().0, expected, "{name}");
        let contents = std::fs::read(folder.path().join(name)).unwrap();
        assert_eq!(read(name, &contents, sql).await.unwrap(), expected, "{name}");
        assert_fails(read(name, &contents[..contents.len() * 9 / 10], sql).await, &[name]);
    }
}

#[tokio::test]
async fn a_geopackage_has_a_choice_of_layers_and_values_of_any_type() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("t.gpkg");
    std::fs::write(folder.path().join("in.geojson"), TYPED).unwrap();
    gdal(
        folder.path(),
        "ogr2ogr t.gpkg in.geojson -nln a -lco SPATIAL_INDEX=NO; ogr2ogr -update t.gpkg in.geojson -nln 'b\"c' -limit 1",
    );
    let edit = "UPDATE a SET n = 'many' WHERE fid = 2; CREATE VIEW v AS SELECT name FROM a;
        INSERT INTO gpkg_contents (table_name, data_type) VALUES ('v', 'attributes'); PRAGMA journal_mode = WAL";
    rusqlite::Connection::open(&file).unwrap().execute_batch(edit).unwrap();
    assert_fails(read_path(&file, "", "").await, &["a, b\"c, v", "read option layer"]);
    for (options, expected) in
        [("layer=A", &["é", "NULL"][..]), ("layer=b\"c", &["é"]), ("layer=v", &["é", "NULL"])]
    {
        assert_eq!(read_path(&file, options, "SELECT name FROM t").await.unwrap().0, expected);
    }
    assert_fails(read_path(&file, "layer=a", "SELECT n FROM t").await, &["feature 2, column n", "many"]);
    let as_text =
        read_with("t.gpkg", std::fs::read(&file).unwrap(), "layer=a text=n", "SELECT n FROM t").await;
    assert_eq!(as_text.unwrap().0, ["5000000000", "many"]);
    assert_fails(
        kelir::context().sql("SELECT 1").await.unwrap().write(&file).await,
        &["would drop its layers"],
    );
    assert_eq!(std::fs::read_dir(&folder).unwrap().count(), 2);
}

#[tokio::test]
async fn a_view_that_never_ends_is_an_error() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("t.gpkg");
    kelir::context().sql("SELECT ST_Point(1, 2) AS geom").await.unwrap().write(&file).await.unwrap();
    let views = "CREATE VIEW endless AS WITH RECURSIVE r(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM r) SELECT n FROM r;
        CREATE VIEW doubling AS WITH RECURSIVE r(n) AS (SELECT 1 UNION ALL SELECT length(zeroblob(2 * n)) FROM r) SELECT n FROM r;
        INSERT INTO gpkg_contents (table_name, data_type) VALUES ('endless', 'attributes'), ('doubling', 'attributes')";
    rusqlite::Connection::open(&file).unwrap().execute_batch(views).unwrap();
    assert_fails(read_path(&file, "layer=endless", "SELECT n FROM t").await, &["t.gpkg", "may never end"]);
    assert_fails(read_path(&file, "layer=doubling", "SELECT n FROM t").await, &["t.gpkg", "too big"]);
}

#[tokio::test]
async fn a_geometry_past_the_limit_is_named_and_can_be_skipped() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("t.gpkg");
    let rows = "SELECT n, ST_Point(n, 2) AS geom FROM (VALUES (1), (2)) AS t(n)";
    kelir::context().sql(rows).await.unwrap().write(&file).await.unwrap();
    let mut huge = vec![0; 257 << 20];
    huge[..4].copy_from_slice(b"GP\0\x01");
    let database = rusqlite::Connection::open(&file).unwrap();
    database.set_db_config(rusqlite::config::DbConfig::SQLITE_DBCONFIG_ENABLE_TRIGGER, false).unwrap();
    database.execute("UPDATE t SET geom = ? WHERE n = 1", [huge]).unwrap();
    drop(database);

    let sql = "SELECT n, geom FROM t";
    assert_fails(read_path(&file, "", sql).await, &["t.gpkg", "larger than 256 MB"]);
    assert_eq!(read_path(&file, "bad-geometry=skip", sql).await.unwrap().0, ["2|POINT(2 2)"]);
}

#[tokio::test]
async fn a_window_uses_the_files_own_index_whoever_wrote_it() {
    let folder = tempfile::tempdir().unwrap();
    let context = kelir::context();
    lattice(&context, "lattice", 40_000).await;
    let whole = context.table("lattice").await.unwrap();
    for name in ["in.csv", "own.gpkg", "own.fgb"] {
        whole.write(folder.path().join(name)).await.unwrap();
    }
    gdal(
        folder.path(),
        "for f in gdal.gpkg gdal.fgb; do ogr2ogr $f in.csv -oo AUTODETECT_TYPE=YES -oo GEOM_POSSIBLE_NAMES=geom -select id; done",
    );
    for name in ["own.gpkg", "own.fgb", "gdal.gpkg", "gdal.fgb"] {
        context.register("t", context.read(folder.path().join(name)).await.unwrap());
        for (window, found) in [
            ("10, 20, 12, 21", Some(6)),
            ("0, 0, 499, 17", Some(9000)),
            ("-9, -9, -5, -5", Some(0)),
            ("0, 0, 999, 999", None),
        ] {
            let query = async |table| {
                let sql = format!(
                    "SELECT id, geom FROM {table} WHERE ST_Intersects(geom, ST_MakeEnvelope({window}))"
                );
                context.sql(&sql).await.unwrap()
            };
            assert_eq!(
                lines(&query("t").await).await,
                lines(&query("lattice").await).await,
                "{name} {window}"
            );
            let plan = query("t").await.analyze().await.unwrap();
            assert_eq!(
                only(&plan, "Scan").counters.get("rows from the stored index").copied(),
                found,
                "{name} {window}"
            );
        }
        assert!(
            gdal(folder.path(), &format!("ogrinfo -al -so -spat 10 20 12 21 {name}"))
                .contains("Feature Count: 6\n")
        );
    }
}

#[tokio::test]
async fn gdal_reads_what_kelir_writes_and_can_edit_a_geopackage() {
    let folder = tempfile::tempdir().unwrap();
    let sql = "SELECT 'é' AS name, 5000000000 AS n, CAST(2 AS double) AS size, CAST(NULL AS int) AS nothing, DATE '2024-01-31' AS day,
        ST_GeomFromText('POLYGON Z ((0 0 1,0 1 2,1 1 3,0 0 1))', 4326) AS geom";
    let frame = kelir::context().sql(sql).await.unwrap();
    for name in ["t.gpkg", "t.fgb", "t.geojson", "t.geojsonl"] {
        frame.write(folder.path().join(name)).await.unwrap();
        let report = gdal(folder.path(), &format!("ogrinfo -al {name}"));
        for part in [
            "name (String) = é",
            "n (Integer64) = 5000000000",
            "size (Real) = 2",
            "= 2024/01/31",
            "POLYGON Z ((0 0 1,0 1 2,1 1 3,0 0 1))",
            "WGS 84",
        ] {
            assert!(report.contains(part), "{name} lacks {part}: {report}");
        }
    }
    gdal(folder.path(), "ogr2ogr -append t.gpkg t.fgb -nln t");
    assert!(
        gdal(folder.path(), "ogrinfo t.gpkg -sql 'SELECT count(*) AS n FROM rtree_t_geom'")
            .contains("n (Integer) = 2")
    );
}

#[tokio::test]
async fn proj_knows_the_crs_of_written_parquet_and_gdal_reads_an_empty_point() {
    let folder = tempfile::tempdir().unwrap();
    for code in [3857, 25832, 27572, 7415, 4258] {
        let frame = kelir::context().sql(&format!("SELECT ST_Point(1, 2, {code}) AS geom")).await.unwrap();
        frame.write(folder.path().join("t.parquet")).await.unwrap();
        let file = std::fs::File::open(folder.path().join("t.parquet")).unwrap();
        let footer = parquet::file::metadata::ParquetMetaDataReader::new().parse_and_finish(&file).unwrap();
        let geo = footer
            .file_metadata()
            .key_value_metadata()
            .unwrap()
            .iter()
            .find(|pair| pair.key == "geo")
            .unwrap();
        let geo: serde_json::Value = serde_json::from_str(geo.value.as_ref().unwrap()).unwrap();
        std::fs::write(
            folder.path().join("crs"),
            geo["columns"]["geom"]["crs"].as_object().map(|crs| serde_json::json!(crs).to_string()).unwrap(),
        )
        .unwrap();
        assert_eq!(gdal(folder.path(), "gdalsrsinfo -o epsg \"$(cat crs)\"").trim(), format!("EPSG:{code}"));
    }
    let file = folder.path().join("t.fgb");
    kelir::context().sql("SELECT 'POINT EMPTY'::geometry AS geom").await.unwrap().write(&file).await.unwrap();
    assert!(gdal(folder.path(), "ogrinfo -al t.fgb").contains("POINT EMPTY"));
    assert_eq!(read_path(file, "", "SELECT * FROM t").await.unwrap().0, ["POINT EMPTY"]);
}

#[tokio::test]
async fn the_placeholder_of_a_geopackage_without_features_is_no_layer() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("t.gpkg");
    std::fs::write(folder.path().join("in.csv"), "name,size\nBern,1\n").unwrap();
    gdal(folder.path(), "ogr2ogr t.gpkg in.csv -nln towns");
    // Not each version of GDAL leaves it.
    let placeholder = "CREATE TABLE IF NOT EXISTS ogr_empty_table (fid INTEGER PRIMARY KEY, geom GEOMETRY);
        INSERT OR IGNORE INTO gpkg_contents (table_name, data_type) VALUES ('ogr_empty_table', 'features')";
    rusqlite::Connection::open(&file).unwrap().execute_batch(placeholder).unwrap();
    assert_eq!(read_path(&file, "", "SELECT name FROM t").await.unwrap().0, ["Bern"]);
    assert_eq!(kelir::context().sql("SELECT 1 AS n").await.unwrap().write(&file).await.unwrap(), 1);
}

#[tokio::test]
async fn a_numeric_column_of_a_geopackage_rounds_no_integer() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("t.gpkg");
    kelir::context().sql("SELECT 1 AS n").await.unwrap().write(&file).await.unwrap();
    let table =
        "CREATE TABLE loose (fid INTEGER PRIMARY KEY, mixed NUMERIC, whole DECIMAL(20), small NUMERIC);
        INSERT INTO loose VALUES (1, 9007199254740993, 9007199254740993, 7), (2, 0.5, 1, 0.5);
        INSERT INTO gpkg_contents (table_name, data_type) VALUES ('loose', 'attributes')";
    rusqlite::Connection::open(&file).unwrap().execute_batch(table).unwrap();
    let (rows, _) =
        read_path(&file, "layer=loose", "SELECT mixed, whole + 2, small + 1 FROM t").await.unwrap();
    assert_eq!(rows, ["9007199254740993|9007199254740995|8", "0.5|3|1.5"]);
}
