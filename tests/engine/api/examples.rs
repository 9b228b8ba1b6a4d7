//! The programs in `examples/` and `tests/released/`, which `cargo test` builds beside this one.

use std::process::Command;

use crate::support::Database;

fn run(example: &str, arguments: &[&str]) -> String {
    let program = std::env::current_exe().unwrap().parent().unwrap().with_file_name("examples").join(example);
    let output = Command::new(&program)
        .args(arguments)
        .output()
        .expect("build the examples first: cargo build --examples");
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

/// Squares of a tenth of a degree, with gaps between them, around Munich.
const PARKS: &str = "
CREATE TABLE parks AS SELECT ST_MakeEnvelope(x / 5.0 + 0.05, y / 5.0 + 0.05, x / 5.0 + 0.15, y / 5.0 + 0.15, 4326) AS geom
FROM generate_series(0, 99) x, generate_series(200, 299) y;
CREATE INDEX ON parks USING gist (geom)";

#[tokio::test]
async fn a_filter_on_a_table() {
    let output = run("filter_table", &[&Database::new(PARKS).await.url, "parks"]);
    assert!(output.contains("postgis  SpatialFilter") && output.ends_with("\n6 rows\n"), "{output}");
}

#[tokio::test]
async fn a_file_joined_to_a_table() {
    let file = tempfile::Builder::new().suffix(".csv").tempfile().unwrap();
    std::fs::write(&file, "lake,lon,lat\nin,11.3,48.1\nbetween,11.2,48.1\nalso in,0.1,40.1\n").unwrap();
    let output =
        run("join_file_to_table", &[&Database::new(PARKS).await.url, "parks", file.path().to_str().unwrap()]);
    assert!(output.ends_with("\n2 pairs\n"), "{output}");
}

#[test]
fn a_new_operator() {
    let output = run("new_operator", &[]);
    assert!(output.contains("local  Thin") && output.ends_with("\n100 rows\n"), "{output}");
}

#[test]
fn a_new_platform_wins_an_operator_by_cost_and_loses_another() {
    let output = run("new_platform", &[]);
    assert!(
        output.contains("by weekday ran on tally") && output.contains("by ticket ran on datafusion"),
        "{output}"
    );
    assert!(output.contains("counting sort · ~200,000 rows (200,000 actual)"), "{output}");
}

#[test]
fn the_program_that_was_written_for_release_0_1_0() {
    assert_eq!(run("released_program", &[concat!(env!("CARGO_MANIFEST_DIR"), "/crates/cli/sample")]), "ok\n");
}

/// Compiles the one call that the program above has only with `--cfg kafka`.
#[cfg(feature = "kafka")]
async fn _topic_of_release_0_1_0(url: &str) -> kelir::Result<kelir::stream::LiveLayer> {
    let layer = url.parse::<kelir::stream::Topic>()?.layer(&kelir::context()).await?;
    Ok(layer)
}

#[test]
fn the_guide_to_plugins_quotes_the_examples() {
    // Read at run time, since the published package leaves out the crate of SedonaDB.
    let folder = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("examples");
    let examples = [
        "new_operator.rs",
        "new_platform.rs",
        "sedonadb/src/conversions.rs",
        "sedonadb/src/lib.rs",
        "sedonadb/src/mapping.rs",
        "sedonadb/src/statement.rs",
    ]
    .map(|file| std::fs::read_to_string(folder.join(file)).unwrap());
    let blocks: Vec<_> = include_str!("../../../docs/plugins.md").split("```rust\n").skip(1).collect();
    assert!(!blocks.is_empty());
    for (code, _) in blocks.iter().filter_map(|block| block.split_once("```")) {
        assert!(examples.iter().any(|example| example.contains(code)), "no example has:\n{code}");
    }
}
