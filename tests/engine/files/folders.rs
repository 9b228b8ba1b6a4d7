//! Many Parquet files as one table, and the parts of it that a query skips.

use std::fs::File;
use std::path::Path;

use kelir::ParquetWriter;
use kelir::prelude::*;

use crate::support::{assert_fails, lines, read_path};

async fn write(frame: Frame, file: &Path, group_rows: usize) {
    std::fs::create_dir_all(file.parent().unwrap()).unwrap();
    let mut writer = ParquetWriter::new(File::create(file).unwrap(), &frame.schema().unwrap()).unwrap();
    for batch in frame.collect().await.unwrap() {
        for start in (0..batch.num_rows()).step_by(group_rows) {
            writer.write(&batch.slice(start, group_rows.min(batch.num_rows() - start))).unwrap();
            writer.end_row_group().unwrap();
        }
    }
    writer.finish().unwrap();
}

/// Four files of ten row groups, each group a line of the lattice. One file has its columns reversed.
async fn folder(context: &Context) -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    crate::support::lattice(context, "lattice", 20_000).await;
    let columns = [
        "id",
        "to_timestamp_seconds(1767225600 + id) AS at",
        "CASE WHEN id % 499 = 1 THEN CAST('NaN' AS double) ELSE id END AS size",
        "geom",
    ];
    for file in 0..4 {
        let mut columns = columns;
        if file == 2 {
            columns.reverse();
        }
        let sql = format!("SELECT {} FROM lattice WHERE id / 5000 = {file} ORDER BY id", columns.join(", "));
        write(
            context.sql(&sql).await.unwrap(),
            &folder.path().join(format!("{}/{file}.parquet", file / 2)),
            500,
        )
        .await;
    }
    std::fs::write(folder.path().join("_SUCCESS"), "").unwrap();
    folder
}

#[tokio::test]
async fn parts_are_skipped_by_place_and_time_and_no_row_is_lost() {
    let context = kelir::context();
    let folder = folder(&context).await;
    let parts = context.read(folder.path()).await.unwrap();
    context.register("whole", context.batches("whole", parts.collect().await.unwrap()).unwrap());
    context.register("parts", parts);
    context.register(
        "few",
        context
            .read_bytes("few.csv", "x,y,at\n3,2,2026-01-01T00:16:43\n7,38,2026-01-01T00:17:00")
            .await
            .unwrap(),
    );
    for (tail, read) in [
        ("WHERE ST_Intersects(geom, ST_MakeEnvelope(5, 11, 9, 12))", Some(2)),
        ("WHERE ST_DWithin(ST_Point(5, 20), geom, 1)", Some(3)),
        ("WHERE ST_Within(geom, (SELECT ST_Expand(geom, 0.5) FROM few WHERE x = 7))", Some(1)),
        (
            "WHERE ST_DWithin(ST_Point(5, 20), geom, 1) OR (ST_Intersects(geom, ST_Point(5, 2)) AND id > 0)",
            Some(4),
        ),
        ("WHERE ST_Distance(ST_Point(5, 20), geom) * 2 BETWEEN 1 AND 3", Some(3)),
        ("WHERE ST_Intersects(geom, 'POINT EMPTY')", Some(0)),
        ("WHERE at >= TIMESTAMP '2026-01-01 00:08:19' AND at < TIMESTAMP '2026-01-01 00:08:21'", Some(2)),
        ("WHERE id = 19999", Some(1)),
        ("JOIN few ON ST_DWithin(t.geom, few.geom, 0.5)", Some(2)),
        (
            "JOIN few ON ST_DWithin(t.geom, few.geom, 900) AND t.at BETWEEN few.at AND few.at + INTERVAL '5 seconds'",
            Some(1),
        ),
        ("WHERE size > 19000", None),
        ("WHERE ST_Disjoint(geom, ST_Point(1, 1))", None),
        ("LEFT JOIN few ON ST_DWithin(t.geom, few.geom, 0.5)", None),
    ] {
        let sql = |table| format!("SELECT count(*), sum(t.id) FROM {table} t {tail}");
        let expected = lines(&context.sql(&sql("whole")).await.unwrap()).await;
        for platform in [Local::ID, DataFusion::ID] {
            let frame = context.clone().with_platform(platform).sql(&sql("parts")).await.unwrap();
            let plan = frame.analyze().await.unwrap();
            assert_eq!(
                plan.operators.iter().find_map(|operator| operator.counters.get("parts read")),
                read.as_ref(),
                "{plan}"
            );
            assert_eq!(lines(&frame).await, expected, "{tail}");
        }
    }
}

#[tokio::test]
async fn globs_and_files_that_do_not_belong() {
    let (sender, warnings) = std::sync::mpsc::channel();
    let context = kelir::context().with_warnings(move |warning| sender.send(warning.to_owned()).unwrap());
    let folder = folder(&context).await;
    let at = |name: &str| folder.path().join(name);
    std::fs::create_dir(at("_drafts"))
        .and_then(|()| std::fs::copy(at("0/0.parquet"), at("_drafts/0.parquet")))
        .unwrap();
    #[cfg(unix)]
    std::os::unix::fs::symlink(at("1"), at("latest")).unwrap();
    for (pattern, rows) in [("1/*.parquet", 10_000), ("*/[03].parquet", 10_000), ("**/*", 20_000)] {
        assert_eq!(context.read(at(pattern)).await.unwrap().count().await, Ok(rows), "{pattern}");
    }
    assert_fails(context.read(at("*.geoparquet")).await, &["no file there"]);

    std::fs::write(at("more.csv"), "id\n1").unwrap();
    context.read(folder.path()).await.unwrap();
    assert!(warnings.try_iter().any(|warning| warning.contains("more.csv, which has another format")));

    for (columns, cause) in [
        ("id, at, size", "lacks the column geom"),
        ("*, 1 AS more", "column more is not in"),
        ("CAST(id AS text) AS id, at, size, geom", "column id is Utf8, but Int64"),
        ("id, at, size, ST_SetSRID(geom, 3857) AS geom", "geometry in EPSG:3857, but geometry with no CRS"),
    ] {
        context.register("first", context.read(at("0/0.parquet")).await.unwrap());
        write(context.sql(&format!("SELECT {columns} FROM first")).await.unwrap(), &at("odd.parquet"), 5000)
            .await;
        assert_fails(context.read(folder.path()).await, &["odd.parquet", cause, "0.parquet"]);
    }
}

/// Writes two points with `geo` metadata of one's own, each in a row group with its stated box.
fn write_with_boxes(file: &Path, geo: &str, rows: [(kelir::geo::Geometry, [f64; 4]); 2]) {
    use kelir::arrow::array::{ArrayRef, Float64Array, RecordBatch, StructArray};
    use kelir::arrow::datatypes::{DataType, Field};
    use std::sync::Arc;

    let mut writer = None;
    for (shape, sides) in rows {
        let kelir::Expr::Literal(wkb, _) = geometry(shape) else { unreachable!() };
        let side = |(name, value): (&str, f64)| {
            (
                Arc::new(Field::new(name, DataType::Float64, false)),
                Arc::new(Float64Array::from(vec![value])) as ArrayRef,
            )
        };
        let boxes = StructArray::from(
            ["xmin", "ymin", "xmax", "ymax"].into_iter().zip(sides).map(side).collect::<Vec<_>>(),
        );
        let batch =
            RecordBatch::try_from_iter([("geom", wkb.to_array().unwrap()), ("bbox", Arc::new(boxes) as _)])
                .unwrap();
        let writer = writer.get_or_insert_with(|| {
            parquet::arrow::ArrowWriter::try_new(File::create(file).unwrap(), batch.schema(), None).unwrap()
        });
        writer.write(&batch).and_then(|()| writer.flush()).unwrap();
    }
    let mut writer = writer.unwrap();
    let geo = format!(
        r#"{{"version": "1.1.0", "primary_column": "geom", "columns": {{"geom": {{"encoding": "WKB", {geo}}}}}}}"#
    );
    writer.append_key_value_metadata(parquet::file::metadata::KeyValue::new("geo".into(), geo));
    writer.close().unwrap();
}

#[tokio::test]
async fn a_stale_extent_and_a_box_across_the_antimeridian_lose_no_row() {
    let context = kelir::context();
    let folder = tempfile::tempdir().unwrap();
    let covering = r#""covering": {"bbox": {"xmin": ["bbox", "xmin"], "ymin": ["bbox", "ymin"], "xmax": ["bbox", "xmax"], "ymax": ["bbox", "ymax"]}}"#;
    for geo in [r#""bbox": [0, 0, 1, 1]"#, covering] {
        let islands = kelir::geo::MultiPoint::from(vec![(177.0, -17.0), (179.0, -17.0), (-178.0, -17.0)]);
        let rows = [
            (kelir::geo::Point::new(0.0, 0.0).into(), [0.0; 4]),
            (islands.into(), [177.0, -17.0, -178.0, -17.0]),
        ];
        write_with_boxes(&folder.path().join("t.parquet"), geo, rows);
        context.register("t", context.read(folder.path()).await.unwrap());
        assert_eq!(
            lines(
                &context
                    .sql("SELECT count(*) FROM t WHERE ST_Intersects(geom, ST_Point(179, -17))")
                    .await
                    .unwrap()
            )
            .await,
            ["1"],
            "{geo}"
        );
    }
}

#[tokio::test]
async fn a_file_whose_bbox_was_copied_from_another_is_not_skipped() {
    let folder = tempfile::tempdir().unwrap();
    for (name, at, bbox) in
        [("a", 0.0, "0, 0, 0, 0"), ("b", 10.0, "10, 10, 10, 10"), ("c", 20.0, "0, 0, 0, 0")]
    {
        let row = || (kelir::geo::Point::new(at, at).into(), [at; 4]);
        let file = folder.path().join(name).with_extension("parquet");
        write_with_boxes(&file, &format!(r#""bbox": [{bbox}]"#), [row(), row()]);
    }
    let sql = "SELECT count(*) FROM t WHERE ST_Intersects(geom, ST_Point(20, 20))";
    assert_eq!(read_path(folder.path(), "", sql).await.unwrap().0, ["2"]);
}
