//! Limits on input, and all their tests here once more under a cap on memory. Those of files run the command.

use std::process::Command;

use kelir::WriteMode;
use kelir::prelude::*;
use kelir::stream::{Authorizations, Feature, LayerOptions, LiveLayer, Message};
use parquet::file::metadata::{ParquetMetaData, ParquetMetaDataReader, ParquetMetaDataWriter};

use crate::support::{Database, assert_fails, setting};

/// Of address space, of which the program's code takes a quarter.
const CAP_KB: usize = 2_500_000;

#[test]
fn under_a_cap_on_memory() {
    for test in [
        "files::gdal::a_geometry_past_the_limit_is_named_and_can_be_skipped",
        "files::gdal::a_view_that_never_ends_is_an_error",
        "sql::limits::a_crs_nests_16_levels",
        "sql::limits::a_label_nests_64_levels",
        "sql::limits::a_memory_limit_is_at_least_1_mb",
        "sql::limits::a_name_in_postgis_has_63_bytes",
        "sql::limits::a_stream_has_1000_properties",
        "sql::limits::an_index_has_32_bits_for_a_row",
        "files::output::more_columns_than_flatgeobuf_numbers_are_refused",
        "optimizer::search::a_context_holds_64_platforms",
    ] {
        let output = Command::new("sh")
            .args(["-c", &format!(r#"ulimit -v {CAP_KB} && exec "$0" --exact {test}"#)])
            .arg(std::env::current_exe().unwrap())
            // Each thread takes address space, so it would otherwise grow with the machine.
            .envs([("MALLOC_ARENA_MAX", "2"), ("RAYON_NUM_THREADS", "2")])
            .env("KELIR_TEST_POSTGIS", setting("KELIR_TEST_POSTGIS"))
            .output()
            .unwrap();
        let [report, errors] = [&output.stdout, &output.stderr].map(|text| String::from_utf8_lossy(text));
        assert!(report.contains("ok. 1 passed"), "{test}: {report}{errors}");
    }
}

#[test]
fn a_crs_nests_16_levels() {
    let srid = |levels: usize| {
        let inner = format!("{}1{}", "A[".repeat(levels - 1), "]".repeat(levels - 1));
        kelir::Crs::from_wkt(&format!(r#"PROJCS["x",{inner},AUTHORITY["EPSG","2056"]]"#))?.srid()
    };
    assert_eq!([16, 17, 1_000_000].map(srid), [Some(2056), None, None]);
}

#[test]
fn a_label_nests_64_levels() {
    let is_seen =
        |levels| Authorizations::new(["a"]).allow(&("(".repeat(levels) + "a" + &")".repeat(levels)));
    assert_eq!([64, 65, 1_000_000].map(is_seen), [true, false, false]);
}

#[test]
fn a_memory_limit_is_at_least_1_mb() {
    kelir::context().with_memory_limit(1 << 20).unwrap();
    assert_fails(kelir::context().with_memory_limit(1000), &["at least 1 MB"]);
}

#[tokio::test]
async fn a_name_in_postgis_has_63_bytes() {
    let database = Database::new("").await;
    let postgis = PostGis::connect(&database.url).await.unwrap();
    let write = async |column: &str, table: &str| {
        let frame =
            kelir::context().with_plugin(postgis.clone()).sql(&format!("SELECT 1 AS {column}")).await?;
        postgis.write(&frame, table, WriteMode::Create).await
    };
    let longest = "a".repeat(63);
    let too_long = "é".repeat(32);
    assert_eq!(write(&longest, &longest).await.unwrap(), 1);
    assert_eq!(database.answer(&format!("SELECT {longest} FROM {longest}")).await, [["1"]]);
    assert_fails(write(&too_long, "t").await, &["at most 63 bytes", &too_long]);
    assert_fails(write("n", &too_long).await, &["at most 63 bytes", &too_long]);
}

#[test]
fn a_stream_has_1000_properties() {
    let layer = LiveLayer::new(LayerOptions::default()).unwrap();
    let add = |id: &str, names: std::ops::Range<i32>| {
        layer.apply([Message::Upsert(names.fold(Feature::new(id), |one, i| one.with(format!("p{i}"), i)))])
    };
    add("a", 0..1000).unwrap();
    assert_fails(add("b", 999..1001), &["more than 1000 columns"]);
    add("c", 999..1000).unwrap();
    assert_eq!(layer.count(), 2);
}

#[tokio::test]
async fn an_index_has_32_bits_for_a_row() {
    let context = kelir::context();
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("t.parquet");
    context.sql("SELECT ST_Point(1, 2) AS geom").await.unwrap().write(&file).await.unwrap();
    // Only the footer has to count so many.
    let footer = ParquetMetaDataReader::new().parse_and_finish(&std::fs::File::open(&file).unwrap()).unwrap();
    let group = footer.row_group(0).clone();
    let counted = |chunk: &parquet::file::metadata::ColumnChunkMetaData| {
        chunk.clone().into_builder().set_num_values(1 << 30).build().unwrap()
    };
    let chunks = group.columns().iter().map(counted).collect();
    let group = group.into_builder().set_column_metadata(chunks).set_num_rows(1 << 30).build().unwrap();
    let mut bytes = std::fs::read(&file).unwrap();
    let footer = ParquetMetaData::new(footer.file_metadata().clone(), vec![group; 4]);
    ParquetMetaDataWriter::new(&mut bytes, &footer).finish().unwrap();
    std::fs::write(&file, bytes).unwrap();
    assert_fails(context.write_index(&file, None, 16).await, &["t.parquet", "at most 4294967295 rows"]);
}

#[tokio::test]
async fn copies_of_nested_subqueries_are_limited() {
    for template in [
        "SELECT (@) BETWEEN false AND true",
        "SELECT (true, 1) = ANY (SELECT *, 1 FROM (@) s)",
        "SELECT true BETWEEN SYMMETRIC (@) AND true",
    ] {
        let nested = (0..12).fold("SELECT true".to_owned(), |inner, _| template.replace('@', &inner));
        let reason =
            if template.contains("SYMMETRIC") { "inside another" } else { "expand to more than 200" };
        assert_fails(kelir::context().sql(&nested).await, &[reason]);
    }
}
