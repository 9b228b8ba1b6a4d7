//! Reading Parquet, GeoJSON and CSV.

use std::sync::Arc;

use kelir::arrow::array::{ArrayRef, BinaryArray, Float64Array, Int64Array, RecordBatch, StructArray};
use kelir::prelude::*;
use parquet::arrow::ArrowWriter;
use parquet::file::metadata::KeyValue;
use parquet::file::properties::WriterProperties;

use crate::support::{assert_fails, query};

async fn read(name: &str, contents: impl AsRef<[u8]>, sql: &str) -> kelir::Result<Vec<String>> {
    let context = kelir::context();
    context.register("t", context.read_bytes(name, contents.as_ref().to_vec()).await?);
    Ok(query(&context, sql).await?.iter().map(|row| row.join("|")).collect())
}

fn parquet(geom: ArrayRef, description: Option<&str>) -> Vec<u8> {
    let ids: ArrayRef = Arc::new(Int64Array::from_iter_values(0..geom.len() as i64));
    let batch = RecordBatch::try_from_iter([("id", ids), ("geom", geom)]).unwrap();
    let geo = description
        .map(|column| vec![KeyValue::new("geo".into(), format!(r#"{{"columns": {{"geom": {column}}}}}"#))]);
    let properties =
        WriterProperties::builder().set_max_row_group_row_count(Some(2)).set_key_value_metadata(geo).build();
    let mut writer = ArrowWriter::try_new(Vec::new(), batch.schema(), Some(properties)).unwrap();
    writer.write(&batch).unwrap();
    writer.into_inner().unwrap()
}

#[tokio::test]
async fn parquet_in_each_encoding() {
    let big_endian = [&[0, 0, 0, 0, 1][..], &1f64.to_be_bytes(), &2f64.to_be_bytes()].concat();
    let little_endian = [&[1, 1, 0, 0, 0][..], &1f64.to_le_bytes(), &2f64.to_le_bytes()].concat();
    let wkb: ArrayRef = Arc::new(BinaryArray::from(vec![Some(&big_endian[..]), None, Some(&little_endian)]));
    let sql = "SELECT count(*), count(DISTINCT geom), max(ST_AsEWKT(geom)) FROM t";
    for (description, expected) in [
        (Some("{}"), "3|1|SRID=4326;POINT(1 2)"),
        (Some(r#"{"crs": null}"#), "3|1|POINT(1 2)"),
        (Some(r#"{"crs": {"id": {"authority": "EPSG", "code": 2056}}}"#), "3|1|SRID=2056;POINT(1 2)"),
        (None, "3|2|POINT(1 2)"),
    ] {
        assert_eq!(read("t.parquet", parquet(wkb.clone(), description), sql).await.unwrap(), [expected]);
    }
    let ordinate = |value: f64| Arc::new(Float64Array::from(vec![value])) as ArrayRef;
    let native = Arc::new(StructArray::try_from(vec![("x", ordinate(3.0)), ("y", ordinate(4.0))]).unwrap());
    assert_eq!(
        read("t.parquet", parquet(native, Some(r#"{"encoding": "point"}"#)), "SELECT geom, id FROM t")
            .await
            .unwrap(),
        ["POINT(3 4)|0"]
    );

    let cut = parquet(
        Arc::new(BinaryArray::from(vec![&little_endian[..], &little_endian, &little_endian[..9]])),
        Some("{}"),
    );
    assert_fails(read("t.parquet", &cut, sql).await, &["t.parquet, row 3, column geom", "cut short"]);
    assert_fails(read("t.parquet", &cut[..cut.len() / 2], sql).await, &["t.parquet", "not Parquet"]);
}

#[tokio::test]
async fn csv_however_it_was_saved() {
    let plain = "Name,Count,Lon,Lat\nCafé,12,8.5,47.25\n\"two\nlines\",,-1,0\n";
    let utf16: Vec<u8> = "\u{feff}"
        .encode_utf16()
        .chain(plain.replace(',', "\t").encode_utf16())
        .flat_map(u16::to_le_bytes)
        .collect();
    let semicolons = plain.replace(',', ";").replace('.', ",");
    let variants: [Vec<u8>; 8] = [
        plain.into(),
        utf16,
        plain.chars().map(|character| character as u8).collect(),
        format!("sep=;\n{semicolons}").into(),
        semicolons.into(),
        plain.replace("t\n", "t\r\n").replace("5\n", "5\r").into(),
        format!("Survey of 2026\nPrinted:,3 March\n\n{plain},,,\n\n").into(),
        plain.replace(',', " , ").into(),
    ];
    for contents in variants {
        let found = read("t.csv", &contents, "SELECT name, count + 1, ST_AsEWKT(geom) FROM t").await;
        assert_eq!(
            found.unwrap(),
            ["Café|13|SRID=4326;POINT(8.5 47.25)", "two\nlines|NULL|SRID=4326;POINT(-1 0)"],
            "{}",
            String::from_utf8_lossy(&contents)
        );
    }
}

#[tokio::test]
async fn a_csv_columns_type_fits_its_last_row_and_chunks_never_cut_a_cell() {
    let row = |i: usize| format!("{i},{i},{i},\"a \"\"b\"\",\n{i}\",2026-01-01\n");
    let contents = format!(
        "whole,late,code,note,at\n{}7,0.5,007,5\" disk,2026-01-01T02:00+02:00\n",
        (0..90_000).map(row).collect::<String>()
    );
    let sql = "SELECT count(*), sum(whole), min(late + 1), min(code), count(DISTINCT note), max(at), arrow_typeof(max(late)) FROM t";
    assert_eq!(
        read("t.csv", contents, sql).await.unwrap(),
        ["90001|4049955007|1|0|90001|2026-01-01T00:00:00Z|Float64"]
    );
}

#[tokio::test]
async fn csv_faults_give_the_line_and_the_remedy() {
    for (contents, parts) in [
        ("a,b\n1,2\n3,4,5\n6,7", &["t.csv, line 3", "3 cells and the header 2"][..]),
        ("a,b\n1,2\n3,\"4\n5,6", &["line 3", "never closed"]),
        ("id,wkt\n1,POINT(1 2)\n2,POINT(1 2)\n3,somewhere", &["line 4, column wkt", "somewhere"]),
        ("lon,lat\n1,2\n3,north", &["line 3", "\"north\" is no number"]),
        ("geom\nSRID=4326;POINT(1 2)\nSRID=3857;POINT(1 2)", &["column geom", "3857, 4326"]),
        ("", &["t.csv", "empty"]),
    ] {
        assert_fails(read("t.csv", contents, "SELECT * FROM t").await, parts);
    }
    assert_fails(kelir::context().read("no/such.csv").await, &["no/such.csv", "cannot open"]);
    assert_fails(read("t.xyz", "", "").await, &["t.xyz", ".geojson"]);
}

#[tokio::test]
async fn geojson_as_a_collection_a_feature_a_geometry_or_a_sequence() {
    let point = r#"{"type": "Point", "coordinates": [1, 2, 3]}"#;
    let feature = format!(
        r#"{{"type": "Feature", "id": 7, "geometry": {point}, "properties": {{"at": "2026-01-01T01:00:00+01:00", "tags": [1]}}}}"#
    );
    let (row, bare) = (
        "7|2026-01-01T00:00:00Z|[1]|POINT Z (1 2 3)",
        r#"{"type": "Feature", "geometry": null, "properties": null}"#,
    );
    for (contents, expected) in [
        (point.to_owned(), vec!["POINT Z (1 2 3)"]),
        (format!("\u{feff}{feature}"), vec![row]),
        (format!("\u{1e}{feature}\n\u{1e}{feature}\n"), vec![row, row]),
        (
            format!(r#"{{"features": [{feature}, {bare}], "type": "FeatureCollection"}}"#),
            vec![row, "NULL|NULL|NULL|NULL"],
        ),
        (r#"{"type": "FeatureCollection", "features": []}"#.into(), vec![]),
    ] {
        assert_eq!(read("t.geojson", contents, "SELECT * FROM t").await.unwrap(), expected);
    }
    assert_fails(read("t.geojson", &feature[..40], "").await, &["t.geojson", "line 1"]);
    assert_fails(
        read("t.geojson", format!("{point}{}", point.replace("[1, 2, 3]", "[1]")), "").await,
        &["feature 2", "two numbers"],
    );
}
