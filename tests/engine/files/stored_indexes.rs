//! Stored indexes, partitioned folders, and the hints that force a way of joining.

use std::path::Path;
use std::sync::Arc;
use std::sync::mpsc::Receiver;

use kelir::arrow::array::RecordBatch;
use kelir::arrow::datatypes::Schema;
use kelir::prelude::*;
use kelir::{Hints, IndexMode, ParquetWriter, Partitioner, Partitioning};
use parquet::arrow::ArrowWriter;
use parquet::basic::{Compression, Encoding};
use parquet::file::properties::{WriterProperties, WriterVersion};

use crate::support::{assert_fails, lattice, lines, only};

const PARTITIONERS: [Partitioner; 5] = [
    Partitioner::Grid,
    Partitioner::Binary { smallest_side: 0.0 },
    Partitioner::Quadtree,
    Partitioner::ZOrder,
    Partitioner::Time,
];

/// Boxes in no order and crowded into one corner, with some NULL, EMPTY and huge ones.
async fn shapes(context: &Context, rows: usize, shift: u32) -> Frame {
    lattice(context, "numbers", rows).await;
    let sql = format!(
        "SELECT id, to_timestamp_seconds(1767225600 + id * 31 % 1000) AS at, CASE id % 997
           WHEN 1 THEN NULL WHEN 2 THEN ST_GeomFromText('POLYGON EMPTY') WHEN 3 THEN ST_Expand(place, 30) ELSE ST_Expand(place, 0.1) END AS geom
         FROM (SELECT id, ST_Point(power((id + {shift}) * 7919 % 1009 / 100.0, 2), id * 104729 % 1013 / 10.0) AS place FROM numbers)"
    );
    let frame = context.sql(&sql).await.unwrap();
    context.batches("shapes", frame.collect().await.unwrap()).unwrap()
}

async fn write(frame: &Frame, file: &Path) {
    let mut writer =
        ParquetWriter::new(std::fs::File::create(file).unwrap(), &frame.schema().unwrap()).unwrap();
    for batch in frame.collect().await.unwrap() {
        writer.write(&batch).unwrap();
        writer.end_row_group().unwrap();
    }
    writer.finish().unwrap();
}

fn warning_context() -> (Context, Receiver<String>) {
    let (sender, warnings) = std::sync::mpsc::channel();
    (kelir::context().with_warnings(move |warning| sender.send(warning.to_owned()).unwrap()), warnings)
}

const WINDOW: &str = "SELECT id FROM t WHERE ST_Intersects(geom, ST_MakeEnvelope(50, 50, 52, 52))";

/// The rows of a query on `source`, and one count of its scan.
async fn run(context: &Context, source: Frame, sql: &str, counter: &str) -> (Vec<String>, Option<u64>) {
    context.register("t", source);
    let frame = context.sql(sql).await.unwrap();
    let plan = frame.analyze().await.unwrap();
    (lines(&frame).await, plan.operators.iter().find_map(|operator| operator.counters.get(counter).copied()))
}

#[tokio::test]
async fn a_stored_index_is_found_and_a_bad_one_changes_no_row() {
    const FOUND: &str = "rows from the stored index";
    let (context, warnings) = warning_context();
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("t.parquet");
    let table = shapes(&context, 20_000, 0).await;
    write(&table, &file).await;
    let expected = run(&context, table.clone(), WINDOW, FOUND).await.0;
    let window =
        async |context: &Context| run(context, context.read(&file).await.unwrap(), WINDOW, FOUND).await;

    for node_size in [2, 16, 300] {
        context.write_index(&file, None, node_size).await.unwrap();
        assert_eq!(window(&context).await, (expected.clone(), Some(expected.len() as u64)));
    }
    assert_eq!(
        window(&context.clone().with_plugin(Hints::default().with_index(IndexMode::Built(None)))).await,
        (expected.clone(), None)
    );
    context.register("few", context.read_bytes("few.csv", "x,y\n70,9\n90,80").await.unwrap());
    let join = "SELECT t.id FROM few JOIN t ON ST_DWithin(few.geom, t.geom, 1)";
    let (pairs, found) = run(&context, context.read(&file).await.unwrap(), join, FOUND).await;
    assert_eq!((pairs, found.is_some()), (run(&context, table, join, FOUND).await.0, true));
    assert_eq!(warnings.try_iter().count(), 0);

    let index = context.write_index(&file, Some("GEOM"), 16).await.unwrap();
    let whole = std::fs::read(&index).unwrap();
    let mut noticed = 0;
    for place in
        (0..72).step_by(5).chain((72..whole.len()).step_by(whole.len() / 25)).chain([whole.len() - 1])
    {
        let mut damaged = whole.clone();
        damaged[place] ^= 0x40;
        std::fs::remove_file(&index).and_then(|()| std::fs::write(&index, damaged)).unwrap();
        let (rows, found) = window(&context).await;
        assert_eq!(
            (rows, found.is_none()),
            (expected.clone(), warnings.try_iter().count() > 0),
            "byte {place}"
        );
        noticed += usize::from(found.is_none());
    }
    assert!(noticed > 16);

    std::fs::remove_file(&index).and_then(|()| std::fs::write(&index, whole)).unwrap();
    let changed = shapes(&context, 20_000, 5).await;
    write(&changed, &file).await;
    assert_eq!(window(&context).await, run(&context, changed, WINDOW, FOUND).await);
    assert!(
        warnings.try_recv().unwrap().contains("t.parquet.kidx is not used, because its file has changed")
    );
    assert_fails(context.write_index(&file, Some("id"), 16).await, &["no geometry column id"]);
    assert_fails(context.write_index(&file, None, 1).await, &["node size must be from 2"]);
    let text = file.with_extension("csv");
    std::fs::write(&text, "x,y\n1,2\n").unwrap();
    assert_fails(context.write_index(&text, None, 16).await, &["t.csv", "only Parquet files are indexed"]);
}

#[tokio::test]
async fn an_index_finds_rows_in_pages_of_every_kind() {
    let context = kelir::context();
    let folder = tempfile::tempdir().unwrap();
    lattice(&context, "numbers", 3000).await;
    let rows =
        "SELECT id, 'row ' || id AS name, CASE WHEN id % 150 > 0 THEN repeat('x', id % 9) || id END AS note,
      id % 3 AS kind, CAST(id * 37 % 400 AS INT) AS mixed, CAST(id / 10 AS REAL) AS runs, id / 2e0 AS half,
      arrow_cast('key ' || (299 - id / 2 % 300), 'Dictionary(Int32, Utf8)') AS coded, ['in ' || id, 'list'] AS pair, ST_Point(id, 0) AS geom FROM numbers";
    let file = folder.path().join("t.parquet");
    let table = context.sql(rows).await.unwrap();
    let mut fields = table.schema().unwrap().fields().to_vec();
    let batches = table.collect().await.unwrap();
    fields[1] = fields[1].as_ref().clone().with_nullable(false).into();
    let schema = Arc::new(Schema::new(fields));
    let context = context.with_plugin(Hints::default().with_index(IndexMode::Stored));
    for (version, compression, has_dictionary) in [
        (WriterVersion::PARQUET_1_0, Compression::UNCOMPRESSED, true),
        (WriterVersion::PARQUET_1_0, Compression::SNAPPY, true),
        (WriterVersion::PARQUET_1_0, Compression::SNAPPY, false),
        (WriterVersion::PARQUET_2_0, Compression::SNAPPY, true),
    ] {
        let small_pages = WriterProperties::builder()
            .set_writer_version(version)
            .set_compression(compression)
            .set_encoding(Encoding::PLAIN)
            .set_dictionary_enabled(has_dictionary)
            .set_dictionary_page_size_limit(4000)
            .set_data_page_row_count_limit(100)
            .set_write_batch_size(100);
        let created = std::fs::File::create(&file).unwrap();
        let mut writer = ArrowWriter::try_new(created, schema.clone(), Some(small_pages.build())).unwrap();
        for batch in &batches {
            writer.write(&RecordBatch::try_new(schema.clone(), batch.columns().to_vec()).unwrap()).unwrap();
        }
        writer.close().unwrap();
        context.write_index(&file, None, 16).await.unwrap();
        for (from, to) in [
            (0, 2),
            (98, 100),
            (150, 151),
            (299, 300),
            (2500, 2502),
            (2549, 2551),
            (2597, 2603),
            (2999, 2999),
            (90, 1200),
        ] {
            let sql = format!(
                "SELECT * EXCLUDE (geom) FROM t WHERE ST_Intersects(geom, ST_MakeEnvelope({from} - 0.5, -1, {to}, 1))"
            );
            let expected = run(&context, table.clone(), &sql, "").await.0;
            let found =
                run(&context, context.read(&file).await.unwrap(), &sql, "rows from the stored index").await;
            assert_eq!(found, (expected, Some(to - from + 1)), "{version:?} {compression} {has_dictionary}");
        }
    }
}

#[tokio::test]
async fn a_query_saves_the_index_for_the_next() {
    const FOUND: &str = "rows from the stored index";
    let (context, warnings) = warning_context();
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("t.parquet");
    write(&shapes(&context, 20_000, 0).await, &file).await;
    let saving = context.clone().with_plugin(Hints::default().with_index(IndexMode::Saved));
    let (expected, found) = run(&saving, saving.read(&file).await.unwrap(), WINDOW, FOUND).await;
    assert_eq!(found, None);

    let saved = std::fs::read(file.with_added_extension("kidx")).unwrap();
    let again = run(&context, context.read(&file).await.unwrap(), WINDOW, FOUND).await;
    assert_eq!(again, (expected.clone(), Some(expected.len() as u64)));
    assert!(saved == std::fs::read(context.write_index(&file, None, 16).await.unwrap()).unwrap());
    assert_eq!(warnings.try_iter().count(), 0);
}

#[tokio::test]
async fn a_partitioned_folder_has_the_same_rows_and_is_pruned() {
    let context = kelir::context();
    let folder = tempfile::tempdir().unwrap();
    let table = shapes(&context, 900, 0).await;
    let early = "SELECT id FROM t WHERE at < TIMESTAMP '2026-01-01 00:00:20'";
    for (i, partitioner) in PARTITIONERS.into_iter().enumerate() {
        let place = folder.path().join(i.to_string());
        let files = Partitioning::by(partitioner).with_files(16).write(&table, &place).await.unwrap();
        let parts = context.read(&place).await.unwrap();
        assert_eq!(lines(&parts).await, lines(&table).await);

        let sql = if partitioner == Partitioner::Time { early } else { WINDOW };
        let (rows, read) = run(&context, parts, sql, "parts read").await;
        assert!(
            files >= 12 && read.is_some_and(|read| read <= 5),
            "{partitioner:?} reads {read:?} of {files}"
        );
        assert_eq!(rows, run(&context, table.clone(), sql, "").await.0);
        assert_fails(Partitioning::by(partitioner).write(&table, &place).await, &["is there already"]);
    }
    let untimed = table.select([col("geom")]).unwrap();
    assert_fails(
        Partitioning::by(Partitioner::Time).write(&untimed, folder.path().join("none")).await,
        &["of dates or times"],
    );
    assert_eq!(folder.path().read_dir().unwrap().count(), PARTITIONERS.len());
}

#[tokio::test]
async fn no_hint_changes_a_row() {
    let context = kelir::context().with_threads(2).unwrap();
    context.register("a", shapes(&context, 1200, 0).await);
    context.register(
        "b",
        shapes(&context, 300, 7).await.filter(st("ST_XMax", [col("geom")]).unwrap().lt(lit(20))).unwrap(),
    );
    let indexes = [IndexMode::None, IndexMode::Built(Some(3)), IndexMode::Built(None)]
        .map(|mode| Hints::default().with_index(mode));
    let mut skipped = 0;
    for from in [
        "a JOIN b ON ST_DWithin(a.geom, b.geom, 1)",
        "a FULL JOIN b ON ST_Intersects(a.geom, b.geom) AND a.id % 3 = b.id % 3",
        "a LEFT JOIN b ON ST_DWithin(a.geom, b.geom, 5) AND a.at BETWEEN b.at AND b.at + INTERVAL '90 seconds'",
        "a JOIN a b ON ST_Equals(a.geom, b.geom)",
    ] {
        let sql = format!("SELECT a.id, b.id FROM {from}");
        let expected = lines(&context.sql(&sql).await.unwrap()).await;
        for (i, hints) in PARTITIONERS
            .map(|partitioner| Hints::default().with_partitioner(partitioner))
            .into_iter()
            .chain(indexes)
            .enumerate()
        {
            let frame = context.clone().with_plugin(hints).sql(&sql).await.unwrap();
            let plan = frame.analyze().await.unwrap();
            let join = only(&plan, "SpatialJoin");
            assert!(i >= PARTITIONERS.len() || join.counters["tasks"] > 1, "{plan}");
            assert!(
                join.busiest_worker_ms >= join.idlest_worker_ms
                    && plan.to_string().contains("busiest worker"),
                "{plan}"
            );
            assert_eq!(lines(&frame).await, expected, "{hints:?}: {sql}");
            skipped += join.counters.get("tasks skipped").unwrap_or(&0);
        }
    }
    assert!(skipped > 0);
}

#[tokio::test]
async fn a_table_that_is_registered_again_releases_the_one_before() {
    let context = kelir::context();
    let folder = tempfile::tempdir().unwrap();
    let table = shapes(&context, 100, 0).await;
    let indexed = folder.path().join("indexed.parquet");
    let plain = folder.path().join("plain.parquet");
    write(&table, &indexed).await;
    write(&table, &plain).await;
    context.write_index(&indexed, None, 16).await.unwrap();
    let saving = context.clone().with_plugin(Hints::default().with_index(IndexMode::Saved));

    for (context, file) in [(&context, &indexed), (&saving, &plain)] {
        // The array lives as long as anything holds the first table.
        let array: kelir::arrow::array::ArrayRef = Arc::new(kelir::arrow::array::Int32Array::from(vec![1]));
        let buffer = array.to_data().buffers()[0].clone();
        let batch = RecordBatch::try_from_iter([("n", array)]).unwrap();
        context.register("t", context.batches("t", vec![batch]).unwrap());
        assert!(buffer.strong_count() > 1);
        for _ in 0..50 {
            context.register("t", context.read(file).await.unwrap());
        }
        assert_eq!(buffer.strong_count(), 1);
    }
    #[cfg(target_os = "linux")]
    {
        let folder = folder.path().canonicalize().unwrap();
        let open = std::fs::read_dir("/proc/self/fd").unwrap().flatten();
        let own = open.filter(|entry| entry.path().read_link().is_ok_and(|file| file.starts_with(&folder)));
        assert!(own.count() <= 2);
    }
}
