//! What release 0.1.0 stored, in `tests/released/0.1.0`, opens whole and with no warning.

use std::fs::File;
use std::path::Path;
use std::time::{Duration, SystemTime};

use crate::{kelir, sh};

/// The stored index holds its file's time, which a checkout does not keep.
const INDEXED_AT: Duration = Duration::from_secs(1_767_225_600);

fn stored_files() -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    let stored = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tests/released/0.1.0");
    let (status, _, error) =
        sh(folder.path(), &format!("cp -R '{}'/. . && chmod -R u+w .", stored.display()));
    assert_eq!(status, 0, "{error}");
    let indexed = File::options().write(true).open(folder.path().join("quakes.parquet")).unwrap();
    indexed.set_modified(SystemTime::UNIX_EPOCH + INDEXED_AT).unwrap();
    folder
}

#[test]
fn each_stored_format_gives_its_rows() {
    let folder = stored_files();
    for (table, options) in [
        ("t", "-t t=quakes.parquet"),
        ("t", "-t t=quakes.gpkg"),
        ("t", "-t t=quakes.fgb"),
        ("t", "-t t=quakes.geojson"),
        ("t", "-t t=quakes.csv"),
        ("t", "-t t=parts"),
        ("t", "--index stored -t t=quakes.parquet"),
        ("sheet", "--config kelir.toml"),
        ("quakes", "--config kelir.toml --profile profile.json"),
    ] {
        let window = format!(
            "SELECT count(*), sum(id), round(sum(mag) * 100), count(DISTINCT day), min(day), max(place) \
             FROM {table} WHERE ST_Intersects(geom, ST_MakeEnvelope(-125, 32, -114, 42))"
        );
        let whole = format!("SELECT count(geom), sum(id), count(time) FROM {table}");
        for (sql, expected) in [
            (window, "164,25127,16789,3,2018-02-05,\"9km WNW of Lake Hughes, CA\""),
            (whole, "300,45150,300"),
        ] {
            let (status, output, error) =
                sh(folder.path(), &format!("kelir query --format csv {options} '{sql}'"));
            let rows: Vec<_> = output.lines().skip(1).collect();
            assert_eq!((status, rows, error.as_str()), (0, vec![expected], ""), "{options}");
        }
    }
}

#[test]
fn the_stored_index_is_accepted() {
    let (status, output, error) = kelir(stored_files().path(), &["describe", "quakes.parquet"]);
    assert!(status == 0 && output.contains("a stored R-tree") && error.is_empty(), "{output}{error}");
}
