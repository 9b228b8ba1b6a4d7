//! A file that changes after its table was opened.

use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::Once;
use std::time::{Duration, SystemTime};

use kelir::arrow::ipc::writer::FileWriter;
use kelir::prelude::*;
use kelir::{Hints, IndexMode};
use tempfile::TempDir;

use crate::support::{assert_fails, gdal, lattice, lines, query, rows, with_warnings};

const CHANGED: &str = "has changed since the table was opened";

/// The file that is opened, and the one that changes.
const FILES: [(&str, &str); 9] = [
    ("t.csv", "t.csv"),
    ("t.geojson", "t.geojson"),
    ("t.geojsonl", "t.geojsonl"),
    ("t.parquet", "t.parquet"),
    ("t.arrow", "t.arrow"),
    ("t.fgb", "t.fgb"),
    ("t.gpkg", "t.gpkg"),
    ("t.shp", "t.shp"),
    ("t.shp", "t.dbf"),
];

fn writable(file: &Path) -> File {
    File::options().write(true).open(file).unwrap()
}

fn truncate(file: &Path) {
    writable(file).set_len(file.metadata().unwrap().len() / 2).unwrap();
}

/// As long as before, and as text still valid.
fn altered(file: &Path) -> Vec<u8> {
    std::fs::read(file).unwrap().into_iter().map(|byte| if byte == b'7' { b'8' } else { byte }).collect()
}

fn rewrite(file: &Path) {
    writable(file).write_all(&altered(file)).unwrap();
}

fn replace(file: &Path) {
    let other = file.with_extension("new");
    std::fs::write(&other, altered(file)).unwrap();
    std::fs::rename(other, file).unwrap();
}

fn append(file: &Path) {
    File::options().append(true).open(file).unwrap().write_all(b"\n").unwrap();
}

/// A folder with the same points in each format.
async fn originals(points: usize) -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    let (context, _warnings) = with_warnings();
    lattice(&context, "lattice", points).await;
    let frame = context.sql("SELECT id, geom FROM lattice").await.unwrap();
    for name in ["t.csv", "t.geojson", "t.geojsonl", "t.parquet", "t.fgb", "t.gpkg"] {
        frame.write(folder.path().join(name)).await.unwrap();
    }
    gdal(folder.path(), "ogr2ogr t.shp t.fgb");

    let ids = frame.select([col("id")]).unwrap().collect().await.unwrap();
    let file = File::create(folder.path().join("t.arrow")).unwrap();
    let mut arrow = FileWriter::try_new(file, &ids[0].schema()).unwrap();
    ids.iter().for_each(|batch| arrow.write(batch).unwrap());
    arrow.finish().unwrap();
    folder
}

/// A folder with one table, dated back so that even a coarse clock shows a change.
fn copy_of(originals: &TempDir, name: &str) -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    for name in if name == "t.shp" { vec![name, "t.shx", "t.dbf"] } else { vec![name] } {
        let copy = folder.path().join(name);
        std::fs::copy(originals.path().join(name), &copy).unwrap();
        writable(&copy).set_modified(SystemTime::now() - Duration::from_secs(3600)).unwrap();
    }
    folder
}

#[tokio::test]
async fn a_change_before_the_scan_is_an_error_in_each_format_alone_or_in_a_folder() {
    let originals = originals(100).await;
    let context = kelir::context();
    for (name, changing) in FILES {
        for change in [truncate, rewrite, replace, append] {
            let folder = copy_of(&originals, name);
            let alone = context.read(folder.path().join(name)).await.unwrap();
            let in_folder = context.read(folder.path()).await.unwrap();
            assert_eq!(lines(&alone).await.len(), 100, "{name}");
            change(&folder.path().join(changing));
            assert_fails(alone.collect().await, &[changing, CHANGED]);
            assert_fails(in_folder.collect().await, &[changing, CHANGED]);
        }
    }
}

/// `frame`, whose first row sets off the `change` to `file`.
fn changing_midway(frame: Frame, change: fn(&Path), file: PathBuf) -> Frame {
    let once = Once::new();
    let keep = move |_: i64| {
        once.call_once(|| change(&file));
        true
    };
    frame.filter_with([col("id")], keep).unwrap()
}

#[tokio::test]
async fn a_change_in_mid_scan_never_mixes_or_loses_rows() {
    let originals = originals(40_000).await;
    let mut noticed = 0;
    let context = kelir::context().with_threads(1).unwrap();
    for (name, changing) in FILES {
        for change in [truncate, rewrite] {
            let folder = copy_of(&originals, name);
            let frame = context.read(folder.path().join(name)).await.unwrap();
            match rows(&changing_midway(frame, change, folder.path().join(changing))).await {
                // All of it had been read by then.
                Ok(found) => {
                    let whole = context.read(originals.path().join(name)).await.unwrap();
                    assert!(found == rows(&whole).await.unwrap(), "other rows from {changing}");
                }
                failed => {
                    assert_fails(failed, &[changing, CHANGED]);
                    noticed += 1;
                }
            }
        }
    }
    assert!(noticed > 0, "the files are too small to be read in parts");
}

#[tokio::test]
async fn an_edit_that_is_only_in_the_log_of_a_geopackage_is_a_change() {
    let folder = originals(100).await;
    let context = kelir::context();
    let file = folder.path().join("t.gpkg");
    let editor = rusqlite::Connection::open(&file).unwrap();
    editor.execute_batch("PRAGMA journal_mode = WAL; DELETE FROM t WHERE rowid > 90").unwrap();
    let before = context.read(&file).await.unwrap();
    let count = lines(&before).await.len();

    let deleted = editor.execute("DELETE FROM t WHERE rowid > 50", []).unwrap();
    assert_fails(before.collect().await, &["t.gpkg", CHANGED]);
    assert_eq!(lines(&context.read(&file).await.unwrap()).await.len(), count - deleted);
}

#[tokio::test]
async fn a_stored_index_that_changes_is_ignored_with_a_warning() {
    let (context, warnings) = with_warnings();
    let folder = tempfile::tempdir().unwrap();
    let context = context.with_plugin(Hints::default().with_index(IndexMode::Stored));
    let file = folder.path().join("t.parquet");
    lattice(&context, "lattice", 20_000).await;
    context.table("lattice").await.unwrap().write(&file).await.unwrap();
    let index = context.write_index(&file, None, 16).await.unwrap();
    context.register("t", context.read(&file).await.unwrap());

    truncate(&index);
    let window = "SELECT count(*) FROM t WHERE ST_Intersects(geom, ST_MakeEnvelope(10, 10, 12, 12))";
    assert_eq!(query(&context, window).await.unwrap(), [["9"]]);
    assert!(
        warnings
            .try_iter()
            .any(|warning| warning.contains("t.parquet.kidx is not used, because it has changed"))
    );
}
