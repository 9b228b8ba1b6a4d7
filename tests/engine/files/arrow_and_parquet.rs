//! Reading Parquet and Arrow, and what all formats share: compression and bad geometry.

use std::io::Write;
use std::sync::Arc;

use kelir::arrow::array::{ArrayRef, BinaryArray, Float64Array, Int64Array, RecordBatch, StructArray};
use kelir::arrow::array::{FixedSizeListArray, StringArray};
use kelir::arrow::datatypes::{DataType, Field, Schema};
use kelir::arrow::ipc::writer::{FileWriter, StreamWriter};
use kelir::{Hints, IndexMode, ReadFiles};
use parquet::arrow::ArrowWriter;
use parquet::file::metadata::KeyValue;
use parquet::file::properties::WriterProperties;

use crate::support::{assert_fails, query, read, read_with, zipped};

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
async fn bad_geometry_is_named_by_its_row_in_the_file_however_that_is_read() {
    let context = kelir::context();
    let folder = tempfile::tempdir().unwrap();
    let point = |row: u32| [&[1, 1, 0, 0, 0][..], &f64::from(row).to_le_bytes(), &[0; 8]].concat();
    let column = |bad: u32| {
        let values = (0..30_000).map(|row| if row == bad { vec![1, 1] } else { point(row) });
        Arc::new(BinaryArray::from_iter_values(values)) as ArrayRef
    };
    let batch = RecordBatch::try_from_iter([("geom", column(u32::MAX)), ("other", column(29_000))]).unwrap();
    let geo = KeyValue::new("geo".into(), r#"{"columns": {"geom": {}, "other": {}}}"#.to_owned());
    let properties = WriterProperties::builder()
        .set_max_row_group_row_count(Some(20_000))
        .set_key_value_metadata(Some(vec![geo]));
    let file = folder.path().join("t.parquet");
    let created = std::fs::File::create(&file).unwrap();
    let mut writer = ArrowWriter::try_new(created, batch.schema(), Some(properties.build())).unwrap();
    writer.write(&batch).unwrap();
    writer.close().unwrap();
    context.write_index(&file, Some("geom"), 16).await.unwrap();

    let window = "WHERE ST_Intersects(geom, ST_MakeEnvelope(28990, -1, 29010, 1, 4326))";
    for (mode, filter) in
        [(IndexMode::Stored, window), (IndexMode::None, ""), (IndexMode::None, "WHERE ST_X(other) > 0")]
    {
        let context = context.clone().with_plugin(Hints::default().with_index(mode));
        context.register("t", context.read(&file).await.unwrap());
        let rows = query(&context, &format!("SELECT other FROM t {filter}")).await;
        assert_fails(rows, &["t.parquet, row 29001, column other"]);
    }
}

#[tokio::test]
async fn options_make_a_plain_column_geometry_and_name_its_crs() {
    let file = parquet(Arc::new(StringArray::from(vec!["POINT(1 2)"])), None);
    let (rows, _) = read_with("t.parquet", &file, "geometry=GEOM crs=2056", "SELECT ST_AsEWKT(geom) FROM t")
        .await
        .unwrap();
    assert_eq!(rows, ["SRID=2056;POINT(1 2)"]);
    assert_fails(read_with("t.parquet", &file, "geometry=shape", "").await, &["column shape", "id, geom"]);
    assert_fails(read_with("t.parquet", &file, "seperator=;", "").await, &["did you mean separator?"]);
    assert_fails(read_with("t.parquet", &file, "crs=somewhere", "").await, &["EPSG:25832"]);
}

#[tokio::test]
async fn arrow_as_a_file_and_as_a_stream() {
    let item = Arc::new(Field::new("xyz", DataType::Float64, false));
    let points = FixedSizeListArray::new(
        item,
        3,
        Arc::new(Float64Array::from_iter_values((0..6).map(f64::from))),
        None,
    );
    let tag =
        [("ARROW:extension:name", "geoarrow.point"), ("ARROW:extension:metadata", r#"{"crs":"EPSG:2056"}"#)];
    let place = Field::new("place", kelir::arrow::array::Array::data_type(&points).clone(), true);
    let place = place.with_metadata(tag.map(|(key, value)| (key.to_owned(), value.to_owned())).into());
    let schema = Arc::new(Schema::new(vec![Field::new("id", DataType::Int64, false), place]));
    let batch =
        RecordBatch::try_new(schema.clone(), vec![Arc::new(Int64Array::from(vec![7, 8])), Arc::new(points)])
            .unwrap();
    let mut file = FileWriter::try_new(Vec::new(), &schema).unwrap();
    let mut stream = StreamWriter::try_new(Vec::new(), &schema).unwrap();
    for _ in 0..300 {
        file.write(&batch).unwrap();
        stream.write(&batch).unwrap();
    }
    for contents in [file.into_inner().unwrap(), stream.into_inner().unwrap()] {
        let sql = "SELECT ST_AsEWKT(place), id, count(*) FROM t GROUP BY 1, 2 ORDER BY 2";
        assert_eq!(
            read("t.arrow", &contents, sql).await.unwrap(),
            ["SRID=2056;POINT(0 1 2)|7|300", "SRID=2056;POINT(3 4 5)|8|300"]
        );
        assert_eq!(read("t.arrow", &contents, "SELECT count(*) FROM t").await.unwrap(), ["600"]);
        assert_fails(read("t.arrow", &contents[..contents.len() - 30], sql).await, &["t.arrow", "cut short"]);
    }
}

fn gzip(text: &str) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(text.as_bytes()).unwrap();
    encoder.finish().unwrap()
}

#[tokio::test]
async fn compressed_text_of_any_size() {
    let lines: String = (0..40_000).map(|i| format!("POINT({i} 1)\n")).collect();
    let (first, second) = lines.split_at(lines.len() / 2);
    let sql = "SELECT count(*), sum(ST_X(geom)) FROM t";
    for (name, contents) in [
        ("t.wkt", lines.clone().into_bytes()),
        ("t.wkt.gz", [gzip(first), gzip(second)].concat()),
        ("t.csv.zst", zstd::encode_all(format!("geom\n{lines}").as_bytes(), 1).unwrap()),
        ("t.zip", zipped(&[("LICENSE.txt", b"none"), ("data/t.wkt", lines.as_bytes())])),
        ("no-extension", gzip(&lines)),
    ] {
        assert_eq!(read(name, &contents, sql).await.unwrap(), ["40000|799980000"], "{name}");
        assert_fails(read(name, &contents[..contents.len() - 4], sql).await, &[name]);
    }
}

#[tokio::test]
async fn a_bad_geometry_is_an_error_or_null_or_skipped_in_each_format() {
    let point = [&[1, 1, 0, 0, 0][..], &1f64.to_le_bytes(), &2f64.to_le_bytes()].concat();
    let feature = |id, geometry| format!(r#"{{"type": "Feature", "id": {id}, "geometry": {geometry}}}"#);
    let features = [
        feature(0, r#"{"type": "Point", "coordinates": [1, 2]}"#),
        feature(1, r#"{"type": "Point"}"#),
        feature(2, "null"),
    ];
    for (name, contents, place) in [
        (
            "t.parquet",
            parquet(Arc::new(BinaryArray::from(vec![Some(&point[..]), Some(&point[..9]), None])), Some("{}")),
            "row 2",
        ),
        ("t.csv", b"id,geom\n0,POINT(1 2)\n1,POINT(1\n2,".to_vec(), "line 3"),
        ("t.csv", b"id,x,y\r\n0,1,2\r\n1,n/a,2\r\n2,,".to_vec(), "line 3, column x"),
        ("t.geojsonl", features.join("\n").into_bytes(), "feature 2"),
    ] {
        assert_fails(read(name, &contents, "SELECT * FROM t").await, &[name, place, "bad-geometry"]);
        for (option, sql, expected) in [
            ("bad-geometry=null", "SELECT id, geom FROM t", &["0|POINT(1 2)", "1|NULL", "2|NULL"][..]),
            ("bad-geometry=skip", "SELECT id, geom FROM t", &["0|POINT(1 2)", "2|NULL"]),
            ("bad-geometry=skip", "SELECT count(*) FROM t", &["2"]),
        ] {
            let (rows, warnings) = read_with(name, &contents, option, sql).await.unwrap();
            assert!(
                rows == expected && warnings.contains("1 row has") && warnings.contains(place),
                "{name}: {rows:?} {warnings}"
            );
        }
    }
}
