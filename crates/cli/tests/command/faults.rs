//! Ctrl-C and a full disk.

use std::path::Path;
use std::process::{Child, Stdio};

use crate::{KELIR, command, kelir, scattered, server, sh, wait_for};

/// A limit on the size of files fails a write as a full disk does, also for root.
const FULL_DISK: &str = "trap '' XFSZ; ulimit -f 16";

/// A folder with so many rows as `t.csv`.
fn folder(rows: usize) -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("t.csv"), scattered(1, rows)).unwrap();
    folder
}

fn files_in(folder: &Path) -> Vec<String> {
    let entries = folder.read_dir().unwrap();
    let mut names: Vec<_> = entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
    names.sort();
    names
}

fn has_draft(folder: &Path) -> bool {
    files_in(folder).iter().any(|name| name.starts_with(".kelir-"))
}

/// A command that does not outlive its test.
struct Running(Child);

impl Running {
    fn start(folder: &Path, arguments: &[&str]) -> Self {
        Self(
            command(KELIR, folder)
                .args(arguments)
                .stdout(Stdio::null())
                .stderr(Stdio::null())
                .spawn()
                .unwrap(),
        )
    }

    fn has_ended(&mut self) -> bool {
        self.0.try_wait().unwrap().is_some()
    }

    /// The exit status after Ctrl-C.
    fn interrupt(self) -> Option<i32> {
        self.end_by("INT")
    }

    fn end_by(mut self, signal: &str) -> Option<i32> {
        if !self.has_ended() {
            sh(Path::new("."), &format!("kill -{signal} {}", self.0.id()));
        }
        wait_for("the command to end", || self.has_ended());
        self.0.wait().unwrap().code()
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        self.0.kill().and_then(|()| self.0.wait()).unwrap();
    }
}

#[test]
fn ctrl_c_or_a_kill_ends_the_servers_query_and_leaves_no_file_or_table() {
    let folder = folder(1);
    let name = format!("interrupted_{}", std::process::id());
    let count = |rows: &str| {
        let source = format!("found=pg:(SELECT count(*) AS n FROM {rows})");
        let (status, output, error) = kelir(
            folder.path(),
            &["query", "--postgis", &server(), "-t", &source, "--format", "csv", "SELECT n FROM found"],
        );
        assert_eq!(status, 0, "{error}");
        output.lines().nth(1).unwrap().parse::<u32>().unwrap()
    };
    let url = format!("{}?application_name={name}", server());
    let connections = format!("pg_stat_activity WHERE application_name = '{name}'");
    // The rows before the stall are more than planning takes for a sample.
    let stalling = "stalling=pg:(SELECT i FROM generate_series(1, 60000) i \
                    WHERE CASE WHEN i < 50000 THEN true ELSE pg_sleep(600) IS NULL END)";
    std::fs::write(folder.path().join("out.csv"), "old").unwrap();
    for output in ["out.csv".to_owned(), format!("pg:{name}")] {
        let running = Running::start(
            folder.path(),
            &["query", "--postgis", &url, "-t", stalling, "SELECT i FROM stalling", "-o", &output],
        );
        wait_for("the server to stall", || count(&format!("{connections} AND wait_event = 'PgSleep'")) > 0);
        assert_eq!(running.interrupt(), Some(130));
        wait_for("the connections to end", || count(&connections) == 0);
    }
    let running = Running::start(
        folder.path(),
        &["query", "--postgis", &url, "-t", stalling, "SELECT i FROM stalling"],
    );
    wait_for("the server to stall", || count(&format!("{connections} AND wait_event = 'PgSleep'")) > 0);
    assert_eq!(running.end_by("KILL"), None);
    wait_for("the server to notice", || count(&connections) == 0);
    assert_eq!(count(&format!("pg_class WHERE relname = '{name}'")), 0);
    assert_eq!(files_in(folder.path()), ["out.csv", "t.csv"]);
    assert_eq!(std::fs::read_to_string(folder.path().join("out.csv")).unwrap(), "old");
}

#[test]
fn a_signal_removes_the_draft_in_each_format() {
    let folder = folder(5000);
    let endless = "SELECT max(a.id * b.id % (c.id + 1)) AS n, ST_Point(1, 2) AS geom FROM t a, t b, t c";
    for output in ["out.csv", "out.parquet", "out.fgb", "out.gpkg", "out.png"] {
        for (signal, status) in [("INT", 130), ("TERM", 143)] {
            let running = Running::start(folder.path(), &["query", "-t", "t=t.csv", endless, "-o", output]);
            wait_for("a draft", || has_draft(folder.path()));
            assert_eq!(running.end_by(signal), Some(status), "{output}");
            assert_eq!(files_in(folder.path()), ["t.csv"]);
        }
    }
}

#[test]
fn ctrl_c_leaves_a_partitioned_folder_whole_or_not_at_all() {
    let folder = folder(200_000);
    let mut running = Running::start(folder.path(), &["partition", "t.csv", "-o", "parts", "--files", "4"]);
    wait_for("a draft", || has_draft(folder.path()) || running.has_ended());
    // On a loaded machine the signal may come too late.
    match running.interrupt() {
        Some(130) => assert_eq!(files_in(folder.path()), ["t.csv"]),
        status => {
            assert_eq!(status, Some(0));
            assert_eq!(files_in(folder.path()), ["parts", "t.csv"]);
        }
    }
}

#[test]
fn a_full_disk_leaves_the_old_file_in_each_format() {
    let folder = folder(5000);
    for extension in ["csv", "json", "geojson", "geojsonl", "parquet", "fgb", "gpkg", "png", "svg"] {
        let name = format!("out.{extension}");
        let file = folder.path().join(&name);
        std::fs::write(&file, "old").unwrap();
        let (status, _, error) =
            sh(folder.path(), &format!("{FULL_DISK}; kelir query -t t=t.csv 'SELECT * FROM t' -o {name}"));
        assert!(status == 1 && error.contains("cannot write"), "{name} gave {status}: {error}");
        assert_eq!(files_in(folder.path()), [name.as_str(), "t.csv"]);
        assert_eq!(std::fs::read_to_string(&file).unwrap(), "old");
        std::fs::remove_file(file).unwrap();
    }
}

#[test]
fn a_full_disk_fails_an_index_a_folder_and_a_scratch_copy() {
    let folder = folder(20_000);
    assert_eq!(kelir(folder.path(), &["query", "-t", "t=t.csv", "SELECT * FROM t", "-o", "t.parquet"]).0, 0);
    for (line, cause) in [
        ("kelir index t.parquet", "cannot write t.parquet.kidx"),
        ("kelir partition t.parquet -o parts", "cannot write"),
        ("cat t.csv | TMPDIR=. kelir query -t t=- 'SELECT count(*) FROM t'", "set TMPDIR"),
    ] {
        let (status, output, error) = sh(folder.path(), &format!("{FULL_DISK}; {line}"));
        assert!(status == 1 && output.is_empty() && error.contains(cause), "{line} gave {status}: {error}");
        assert_eq!(files_in(folder.path()), ["t.csv", "t.parquet"]);
    }
}

#[test]
#[cfg(target_os = "linux")]
fn a_full_disk_behind_standard_output_is_an_error() {
    for format in ["table", "csv"] {
        let line = format!("kelir query --format {format} 'SELECT 1' > /dev/full");
        let (status, _, error) = sh(folder(1).path(), &line);
        assert!(status == 1 && error.contains("cannot write") && error.contains("No space left"), "{error}");
    }
}
