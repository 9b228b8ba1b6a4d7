//! Damaged files and input past a limit, under a cap on memory: an error, and never a panic, an abort or a hang.

use std::fs;
use std::path::Path;
use std::sync::Arc;

use kelir::arrow::array::{ArrayRef, Int64Array, RecordBatch, StringArray};
use kelir::arrow::ipc::writer::{FileWriter, StreamWriter};

use crate::{KELIR, command, scattered};

/// Of address space, most of which goes to the program's code, its stacks and the allocator's reserve.
const CAP_KB: usize = 1_800_000;
const ROUNDS: usize = 18;
const ALL: &str = "SELECT * FROM t";
const PAST_THE_LIMIT: u32 = 257 << 20;

/// The exit status, standard output and standard error of a command line under the cap.
fn capped(folder: &Path, line: &str) -> (Option<i32>, String, String) {
    let line = format!("ulimit -v {CAP_KB}; kelir() {{ timeout 60 '{KELIR}' \"$@\"; }}; {line}");
    let output = command("bash", folder).args(["-e", "-c", &line]).output().unwrap();
    let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
    (output.status.code(), text(&output.stdout), text(&output.stderr))
}

fn query(folder: &Path, file: &str, sql: &str) -> (Option<i32>, String, String) {
    fs::write(folder.join("query.sql"), sql).unwrap();
    capped(folder, &format!("kelir query --threads 2 --format csv -t t={file} -f query.sql"))
}

/// A folder with `source.csv`, and whatever `line` makes of that.
fn folder_after(line: &str) -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("source.csv"), scattered(1, 100)).unwrap();
    let (status, _, error) = capped(folder.path(), line);
    assert_eq!(status, Some(0), "{line}: {error}");
    folder
}

fn writing(file: &str) -> String {
    format!("kelir query --threads 2 -t t=source.csv -o {file} '{ALL}'")
}

/// Cut short, with flipped bytes or with a huge count, by turns.
fn damage(whole: &[u8], round: usize) -> Vec<u8> {
    let mut state = round as u64;
    let mut below = |end: usize| {
        state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (state >> 33) as usize % end
    };
    // Most counts are near the start or the end.
    let mut place = || match below(3) {
        0 => below(whole.len().min(400)),
        1 => whole.len() - 1 - below(whole.len().min(800)),
        _ => below(whole.len()),
    };
    let mut bytes = whole.to_vec();
    match round % 3 {
        0 => bytes.truncate(place()),
        1 => (0..3).for_each(|bit| bytes[place()] ^= 0x80 >> (3 * bit)),
        _ => {
            let count = if round.is_multiple_of(2) { i32::MAX.to_le_bytes() } else { i32::MAX.to_be_bytes() };
            bytes[place() & !3..].iter_mut().zip(count).for_each(|(byte, new)| *byte = new);
        }
    }
    bytes
}

/// Reads `table` after each kind of damage to `file`. Not all damage can be noticed.
fn survives_damage(folder: &Path, table: &str, file: &str) {
    let whole = fs::read(folder.join(file)).unwrap();
    let (status, _, error) = query(folder, table, ALL);
    assert_eq!(status, Some(0), "{table}: {error}");
    for round in 0..ROUNDS {
        fs::write(folder.join(file), damage(&whole, round)).unwrap();
        let (status, _, error) = query(folder, table, ALL);
        let is_named = [table, file].iter().any(|name| error.contains(&format!("error: {name}")));
        assert!(
            (status == Some(0) || (status == Some(1) && is_named)) && !error.contains("panicked"),
            "{file} in round {round} gave {status:?}: {error}"
        );
    }
    fs::write(folder.join(file), whole).unwrap();
}

#[track_caller]
fn assert_refused(folder: &Path, file: &str, sql: &str, cause: &str) {
    let (status, _, error) = query(folder, file, sql);
    assert!(
        status == Some(1) && error.contains(cause) && !error.contains("panicked"),
        "{file} gave {status:?}: {error:.500}"
    );
}

#[track_caller]
fn assert_file_refused(file: &str, contents: impl AsRef<[u8]>, cause: &str) {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join(file), contents).unwrap();
    assert_refused(folder.path(), file, ALL, cause);
}

/// The same rows as an Arrow file and as a stream.
fn arrow() -> [Vec<u8>; 2] {
    let ids: ArrayRef = Arc::new(Int64Array::from_iter_values(0..20));
    let names: ArrayRef = Arc::new(StringArray::from_iter_values((0..20).map(|id| format!("name {id}"))));
    let batch = RecordBatch::try_from_iter([("id", ids), ("name", names)]).unwrap();
    let mut file = FileWriter::try_new(Vec::new(), &batch.schema()).unwrap();
    let mut stream = StreamWriter::try_new(Vec::new(), &batch.schema()).unwrap();
    file.write(&batch).unwrap();
    stream.write(&batch).unwrap();
    [file.into_inner().unwrap(), stream.into_inner().unwrap()]
}

/// A Shapefile's header, and the start of a line of so many `points` in a record of so many `bytes`.
fn shapefile(bytes: u32, points: u32) -> Vec<u8> {
    let magic = 9994_u32.to_be_bytes();
    let record = [1, bytes / 2].map(u32::to_be_bytes).concat();
    let line = [3, 0, 0, 0, 0, 0, 0, 0, 0, 1, points, 0].map(u32::to_le_bytes).concat();
    [&magic[..], &[0; 96], &record, &line].concat()
}

#[test]
fn damaged_binary_files() {
    for file in ["t.parquet", "t.fgb", "t.gpkg"] {
        survives_damage(folder_after(&writing(file)).path(), file, file);
    }
}

#[test]
fn damaged_text_files() {
    for file in ["t.csv", "t.geojson", "t.geojsonl"] {
        survives_damage(folder_after(&writing(file)).path(), file, file);
    }
}

#[test]
fn damaged_arrow_files() {
    let folder = tempfile::tempdir().unwrap();
    for (file, contents) in ["t.arrow", "t.arrows"].into_iter().zip(arrow()) {
        fs::write(folder.path().join(file), contents).unwrap();
        survives_damage(folder.path(), file, file);
    }
}

#[test]
fn damaged_shapefiles() {
    let folder = folder_after(&format!("{}; ogr2ogr t.shp t.fgb -where 'id >= 80'", writing("t.fgb")));
    for file in ["t.shp", "t.shx", "t.dbf"] {
        survives_damage(folder.path(), "t.shp", file);
    }
}

#[test]
fn damaged_archives() {
    let zipping = "ogr2ogr t.shp.zip t.fgb -where 'id >= 80'";
    let folder = folder_after(&format!("{}; {zipping}; gzip <source.csv >t.csv.gz", writing("t.fgb")));
    // A frame with a window of 64 kB, and its last block, which is stored as it is.
    let text = scattered(1, 100);
    let block = ((text.len() as u32) << 3 | 1).to_le_bytes();
    let frame = [&[0x28, 0xb5, 0x2f, 0xfd, 0, 0x30], &block[..3], text.as_bytes()].concat();
    fs::write(folder.path().join("t.csv.zst"), frame).unwrap();
    for file in ["t.shp.zip", "t.csv.gz", "t.csv.zst"] {
        survives_damage(folder.path(), file, file);
    }
}

#[test]
fn a_damaged_index_changes_no_row() {
    let folder = folder_after(&format!("{}; kelir index t.parquet", writing("t.parquet")));
    let sql = "SELECT id FROM t WHERE ST_Intersects(geom, ST_MakeEnvelope(0, 0, 2, 3)) ORDER BY id";
    let index = folder.path().join("t.parquet.kidx");
    let search = || query(folder.path(), "t.parquet --index stored", sql);
    let whole = fs::read(&index).unwrap();
    let (_, rows, _) = search();
    assert!(rows.lines().count() > 1);
    for round in 0..ROUNDS {
        fs::write(&index, damage(&whole, round)).unwrap();
        let (status, found, warning) = search();
        assert!(
            status == Some(0) && found == rows && warning.contains("t.parquet.kidx"),
            "round {round}: {warning}"
        );
    }
}

#[test]
fn nesting_has_limits() {
    let folder = folder_after("true");
    let nested = |open: &str, middle: &str, close: &str| {
        [&open.repeat(20_000), middle, &close.repeat(20_000)].concat()
    };
    let steps = |step: fn(usize) -> String| (1..1000).map(step).collect::<String>();
    for (sql, cause) in [
        (format!("SELECT {}", nested("(", "1", ")")), "nested more than 100"),
        (nested("SELECT 1 FROM (", "SELECT 1", ")"), "nested more than 100"),
        (nested("", "SELECT 1", " + 1"), "nested more than 500"),
        (nested("", "SELECT 1", " ISNULL"), "nested more than 500"),
        (nested("", "SELECT now()", " AT TIME ZONE 'UTC'"), "nested more than 500"),
        (nested("", "SELECT 1", " + CASE WHEN true THEN 1 END"), "nested more than 500"),
        (
            format!("SELECT {}1{}", "(".repeat(40), (" + 1".repeat(450) + ")").repeat(40)),
            "nested more than 500",
        ),
        (nested("", "SELECT 1", " UNION SELECT 1"), "nested more than 500"),
        (
            format!("WITH v0 AS (SELECT 1){} SELECT 1", steps(|i| format!(", v{i} AS (FROM v{})", i - 1))),
            "nested more than 500",
        ),
        (
            format!(
                "CREATE VIEW v0 AS SELECT 1 AS a; {} FROM v999",
                steps(|i| format!(
                    "CREATE VIEW v{i} AS SELECT DISTINCT a FROM v{} WHERE a > 0 ORDER BY a LIMIT 1;",
                    i - 1
                ))
            ),
            "nested more than 2000",
        ),
        (
            format!(
                "WITH v0 AS (SELECT 1){} FROM v999",
                steps(|i| format!(", v{i} AS (FROM v{0} a, v{0} b)", i - 1))
            ),
            "more than 50000 operators",
        ),
    ] {
        assert_refused(folder.path(), "source.csv", &sql, cause);
    }
    assert_file_refused("t.wkt", nested("GEOMETRYCOLLECTION(", "POINT(1 2)", ")"), "nested more than 32");
    assert_file_refused(
        "t.wkt",
        nested("010700000001000000", "010700000000000000", ""),
        "nested more than 32",
    );
    let collection = r#"{"type":"GeometryCollection","geometries":["#;
    let point = r#"{"type":"Point","coordinates":"#;
    assert_file_refused(
        "t.geojson",
        format!("{}{point}[]}}{}", collection.repeat(40), "]}".repeat(40)),
        "nested more than 32",
    );
    assert_file_refused("t.geojson", format!("{point}{}}}", nested("[", "", "]")), "at least two numbers");

    // In Thrift: a version, and a schema of 70 groups that each have one child.
    let footer = [&b"\x15\x02\x19\xfc\x46"[..], &b"\x48\x01g\x15\x02\0".repeat(70), b"\0"].concat();
    let parquet = [&b"PAR1"[..], &footer, &(footer.len() as u32).to_le_bytes(), b"PAR1"].concat();
    assert_file_refused("t.parquet", parquet, "nested more than 64");
}

#[test]
fn the_columns_have_a_limit() {
    assert_file_refused("t.csv", "name,".repeat(200_000), "more than 20000 cells");
    let properties: Vec<_> = (0..10_001).map(|i| format!(r#""p{i}":1"#)).collect();
    let feature = format!(r#"{{"type":"Feature","properties":{{{}}}}}"#, properties.join(","));
    assert_file_refused("t.geojson", feature, "more than 10000 different properties");
    let feature = format!(r#"{{"type":"Feature","properties":{{{}"":0}}}}"#, r#""":0,"#.repeat(100_000));
    assert_file_refused("t.geojson", feature, "more than 100000 members");
}

#[test]
fn one_row_has_a_limit() {
    let folder = tempfile::tempdir().unwrap();
    let fgb = [&b"fgb\x03fgb\0"[..], &PAST_THE_LIMIT.to_le_bytes()].concat();
    for (file, start) in [("t.shp", shapefile(PAST_THE_LIMIT, 16 << 20)), ("t.fgb", fgb)] {
        let path = folder.path().join(file);
        fs::write(&path, &start).unwrap();
        // The rest is a hole, which takes no room on disk.
        let length = u64::from(PAST_THE_LIMIT) + 108;
        fs::File::options().write(true).open(path).unwrap().set_len(length).unwrap();
        assert_refused(folder.path(), file, ALL, "larger than 256 MB");
    }
}

#[test]
fn one_row_of_text_has_a_limit() {
    let value = "a".repeat(PAST_THE_LIMIT as usize);
    assert_file_refused("t.csv", format!("id,name\n1,\"{value}\"\n"), "256 MB");
    let feature = format!(r#"{{"type":"Feature","properties":{{"name":"{value}"}}}}"#);
    assert_file_refused("t.geojson", feature, "256 MB");
}

#[test]
fn a_geometry_of_terse_text_is_refused_before_it_takes_memory() {
    assert_file_refused("t.wkt", format!("MULTIPOINT({}", "0 0,".repeat(12 << 20)), "the text ends");
    assert_file_refused("t.wkt", format!("MULTIPOINT({}0 0)", "0 0,".repeat(13 << 20)), "larger than 256 MB");
    let points = |items: String| format!(r#"{{"type":"MultiPoint","coordinates":[{items}]}}"#);
    assert_file_refused("t.geojson", points("[0,0],".repeat(5 << 20) + "[0]"), "at least two numbers");
    assert_file_refused("t.geojson", points("[],".repeat(13 << 20) + "[]"), "larger than 256 MB");
}

#[test]
fn a_count_that_the_file_cannot_hold_takes_no_memory() {
    let most = i32::MAX.to_le_bytes();
    assert_file_refused("t.wkt", "0102000000FFFFFF7F00", "cut short");
    assert_file_refused("t.shp", shapefile(48, u32::MAX), "shorter than its counts");
    assert_file_refused("t.shp", shapefile(u32::MAX, 2), "cut short");
    assert_file_refused("t.fgb", [&b"fgb\x03fgb\0"[..], &most].concat(), "cut short");
    assert_file_refused("t.arrows", [[0xff; 4], most].concat(), "cut short");
    assert_file_refused("t.arrow", [&b"ARROW1\0\0"[..], &most, b"ARROW1"].concat(), "cut short");
    assert_file_refused("t.parquet", [*b"PAR1", most, *b"PAR1"].concat(), "cut short");

    // In Thrift: a version and a schema of only its root; then its children, or no rows and the row groups.
    let start = b"\x15\x02\x19\x1c\x48\x01r";
    for rest in [&b"\x15\xfe\xff\xff\xff\x0f\0\0"[..], b"\0\x16\0\x19\xfc\xff\xff\xff\xff\x07\0"] {
        let length = ((start.len() + rest.len()) as u32).to_le_bytes();
        assert_file_refused("t.parquet", [&b"PAR1"[..], start, rest, &length, b"PAR1"].concat(), "too short");
    }

    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("t.shp"), &shapefile(0, 0)[..100]).unwrap();
    fs::write(folder.path().join("t.dbf"), [&[3, 0, 0, 0][..], &most, &[33, 0, 1, 0], &[0; 21]].concat())
        .unwrap();
    assert_refused(folder.path(), "t.shp", ALL, "too short for the 2147483647 rows");
}
