//! What is left on disk after a query that spills.

use std::path::Path;

use crate::{KELIR, kelir, scattered, sh};

const JOIN: &str = "query -t t=t.csv --memory-limit 2MB --spill-folder spill --format csv \
                    'SELECT count(*) FROM t a JOIN t b ON ST_DWithin(a.geom, b.geom, RADIUS)'";

fn folder() -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("t.csv"), scattered(1, 30_000)).unwrap();
    std::fs::create_dir(folder.path().join("spill")).unwrap();
    folder
}

fn is_clean(folder: &Path) -> bool {
    folder.join("spill").read_dir().unwrap().next().is_none()
}

#[test]
fn nothing_is_left_after_success_or_a_full_disk() {
    let folder = folder();
    let join = JOIN.replace("RADIUS", "0.01");
    let free = sh(folder.path(), &format!("kelir {}", join.replace("2MB", "2GB")));
    assert_eq!(sh(folder.path(), &format!("kelir {join}")), (0, free.1, String::new()));

    // A limit on the size of files fails a write as a full disk does.
    let (status, _, error) = sh(folder.path(), &format!("trap '' XFSZ; ulimit -f 100; kelir {join}"));
    assert!(status == 1 && error.contains("cannot spill to spill") && error.contains("make room"), "{error}");
    let sort = "query -t t=t.csv --memory-limit 8MB --threads 1 --spill-folder spill 'SELECT * FROM t, (VALUES (1), (2), (3), (4)) ORDER BY geom'";
    let (status, _, error) = sh(folder.path(), &format!("trap '' XFSZ; ulimit -f 100; kelir {sort}"));
    assert!(status == 1 && error.contains("cannot spill to spill"), "{error}");
    assert!(is_clean(folder.path()));
}

#[test]
#[cfg(target_os = "linux")]
fn nothing_is_left_after_an_interrupt() {
    let folder = folder();
    let join = JOIN.replace("RADIUS", "20");
    let once_it_spills = "until ls -l /proc/$!/fd | grep -q spill/; do sleep 0.02; done";
    let (_, output, error) = sh(
        folder.path(),
        &format!("set -m; '{KELIR}' {join} & {once_it_spills}; kill -INT $!; wait $!; echo $?"),
    );
    assert_eq!(output, "130\n", "{error}");
    assert!(is_clean(folder.path()));
}

#[test]
fn a_size_needs_a_known_unit() {
    for (size, status) in [("512MB", 0), ("1.5 gib", 0), ("4g", 0), ("12", 2), ("much", 2), ("5 parsecs", 2)]
    {
        assert_eq!(kelir(Path::new("."), &["query", "--memory-limit", size, "SELECT 1"]).0, status, "{size}");
    }
}
