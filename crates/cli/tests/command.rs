//! The `kelir` binary as a shell sees it.

use std::path::Path;
use std::process::Command;

use serde_json::{Value, json};

/// The exit status, standard output and standard error.
fn kelir(folder: &Path, arguments: &[&str]) -> (i32, String, String) {
    let output = Command::new(env!("CARGO_BIN_EXE_kelir"))
        .current_dir(folder)
        .env_remove("KELIR_POSTGIS")
        .env_remove("KELIR_PROFILE")
        .env("XDG_CONFIG_HOME", folder)
        .args(arguments)
        .output()
        .unwrap();
    (
        output.status.code().unwrap(),
        String::from_utf8(output.stdout).unwrap(),
        String::from_utf8(output.stderr).unwrap(),
    )
}

fn server() -> String {
    std::env::var("KELIR_TEST_POSTGIS").expect("run the tests with scripts/test, which starts a PostGIS")
}

fn folder() -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("t.csv"), "name,size,lon,lat\n\"a, b\",0.1,1,2.5\n\"\",,,3\n").unwrap();
    folder
}

#[test]
fn the_demo_needs_no_files() {
    let (status, output, _) = kelir(tempfile::tempdir().unwrap().path(), &["demo"]);
    assert_eq!(status, 0);
    assert!(
        ["SpatialJoin", "Taiwan", "(8 rows)", "Answered in"].iter().all(|part| output.contains(part)),
        "{output}"
    );
}

#[test]
fn each_format_of_rows() {
    let folder = folder();
    let print = |format| {
        kelir(
            folder.path(),
            &[
                "query",
                "-t",
                "t=t.csv",
                "--format",
                format,
                "SELECT name, size, size > 0 AS big, geom FROM t",
            ],
        )
        .1
    };
    assert_eq!(print("csv"), "name,size,big,geom\n\"a, b\",0.1,true,POINT(1 2.5)\n\"\",,,\n");
    assert_eq!(
        print("table"),
        "name  size  big   geom\n────  ────  ────  ────────────\na, b   0.1  true  POINT(1 2.5)\n      NULL  NULL  NULL\n(2 rows)\n"
    );
    let parse = |format| serde_json::from_str::<Value>(&print(format)).unwrap();
    assert_eq!(parse("json")[0], json!({"name": "a, b", "size": 0.1, "big": true, "geom": "POINT(1 2.5)"}));
    let features = &parse("geojson")["features"];
    assert_eq!(
        (&features[0]["geometry"]["coordinates"], &features[1]["geometry"]),
        (&json!([1, 2.5]), &Value::Null)
    );
}

#[test]
fn each_format_of_plan() {
    let folder = folder();
    let print = |more: &[&str]| {
        kelir(folder.path(), &[&["explain", "-t", "t=t.csv", "SELECT count(size) FROM t"], more].concat()).1
    };
    assert!(print(&[]).starts_with("local  Aggregate") && print(&["--format", "dot"]).starts_with("digraph"));
    let plan: Value = serde_json::from_str(&print(&[
        "--format",
        "json",
        "--analyze",
        "--platform",
        "datafusion",
        "--threads",
        "1",
    ]))
    .unwrap();
    assert!(plan["planning_ms"].is_number() && plan["estimated_ms"].is_number());
    let scan = &plan["operators"][0];
    assert_eq!(
        ["name", "platform", "estimated_rows", "actual_rows"].map(|key| scan[key].clone()),
        [json!("Scan"), json!("datafusion"), json!(2), json!(2)]
    );
}

#[test]
fn a_file_of_statements_and_an_output_that_is_whole_or_as_it_was() {
    let folder = folder();
    std::fs::write(
        folder.path().join("q.sql"),
        "CREATE VIEW v AS SELECT lon FROM t WHERE lon > 0; -- a; b\nSELECT * FROM v;",
    )
    .unwrap();
    let written = || std::fs::read_to_string(folder.path().join("out.csv")).unwrap();
    assert_eq!(
        kelir(folder.path(), &["query", "-t", "t=t.csv", "-f", "q.sql", "-o", "out.csv"]),
        (0, String::new(), String::new())
    );
    assert_eq!(written(), "lon\n1\n");
    assert_eq!(
        kelir(folder.path(), &["query", "-t", "t=t.csv", "SELECT 1 / (lon - 1) FROM t", "-o", "out.csv"]).0,
        1
    );
    assert_eq!((written().as_str(), std::fs::read_dir(&folder).unwrap().count()), ("lon\n1\n", 3));
}

#[test]
fn faults_and_wrong_usage_differ_in_status() {
    for (arguments, expected, cause) in [
        (&["query", "SELECT * FROM nowhere"][..], 1, "no table nowhere"),
        (&["query", "SELEC 1"], 1, "Line: 1"),
        (&["query", "-t", "t=gone.csv", "SELECT 1"], 1, "gone.csv"),
        (&["query"], 2, "<SQL>"),
        (&["query", "-t", "t", "SELECT 1"], 2, "NAME=SOURCE"),
        (&["query", "--platform", "postgis", "SELECT 1"], 2, "--postgis URL"),
        (&["query", "-t", "t=pg:parks", "SELECT 1"], 2, "--postgis URL"),
        (&["query", "-o", "out.xyz", "SELECT 1"], 2, ".geojson"),
    ] {
        let (status, output, error) = kelir(folder().path(), arguments);
        assert!(
            status == expected && output.is_empty() && error.contains(cause),
            "{arguments:?} gave {status}: {error}"
        );
    }
}

#[test]
fn tables_of_a_default_and_a_named_server() {
    let url = server();
    let tables = [
        "-t",
        "a=pg:(SELECT srid FROM spatial_ref_sys WHERE srid / 2 > 9)",
        "-t",
        "b=pg:other/public.spatial_ref_sys",
    ];
    let sql = "SELECT b.auth_name FROM a JOIN b USING (srid) WHERE a.srid = 4326";
    let other = format!("other={url}?sslmode=require");
    let found = kelir(
        folder().path(),
        &[&["query", "--format", "csv", "--postgis", &url, "--postgis", &other, sql][..], &tables].concat(),
    );
    assert_eq!(found, (0, "auth_name\nEPSG\n".into(), String::new()));
}

#[test]
fn the_demo_with_a_server_shows_the_plan_change() {
    let (status, output, error) = kelir(folder().path(), &["demo", "--postgis", &server()]);
    let plans: Vec<_> =
        output.lines().filter_map(|line| Some(line.strip_prefix("== ")?.split_once(": ")?.1)).collect();
    let expected = [
        "PostGIS runs the join",
        "PostGIS sends the rows in a covering of the cities",
        "the whole table is fetched",
        "PostGIS filters, and the join runs here",
    ];
    assert_eq!((status, &plans[..]), (0, &expected[..]), "{output}{error}");
}

#[test]
fn a_calibrated_profile_is_saved_and_then_used() {
    let folder = folder();
    let cost = || {
        let (_, plan, error) = kelir(
            folder.path(),
            &["explain", "-t", "t=t.csv", "--format", "json", "SELECT sum(size) FROM t"],
        );
        serde_json::from_str::<Value>(&plan).map(|plan| plan["estimated_ms"].clone()).map_err(|_| error)
    };
    let (usual, file) = (cost().unwrap(), folder.path().join("kelir/profile.json"));
    assert_eq!(kelir(folder.path(), &["calibrate", "--rows", "1000"]).0, 0);
    assert_eq!(serde_json::from_slice::<Value>(&std::fs::read(&file).unwrap()).unwrap()["version"], 1);
    assert_ne!(cost().unwrap(), usual);

    std::fs::write(file, r#"{"version": 99}"#).unwrap();
    assert!(cost().is_err_and(|error| error.contains("profile.json") && error.contains("version 99")));
}

#[test]
fn parquet_is_written_and_read_back() {
    let folder = folder();
    assert_eq!(kelir(folder.path(), &["query", "-t", "t=t.csv", "SELECT * FROM t", "-o", "t.parquet"]).0, 0);
    let print = |table| {
        kelir(folder.path(), &["query", "-t", table, "--format", "csv", "SELECT *, ST_SRID(geom) FROM t"])
    };
    assert_eq!(print("t=t.parquet"), print("t=t.csv"));

    assert_eq!(kelir(folder.path(), &["index", "t.parquet", "--node-size", "8"]).1, "Wrote t.parquet.kidx\n");
    assert_eq!(
        kelir(folder.path(), &["partition", "t.parquet", "-o", "parts", "--by", "z-order", "--files", "2"]).1,
        "Wrote 2 files in parts\n"
    );
    for table in ["t=t.parquet", "t=parts"] {
        let sql = "SELECT a.size FROM t a JOIN t b ON ST_Equals(a.geom, b.geom) WHERE ST_DWithin(a.geom, ST_Point(1, 2), 1)";
        let found = kelir(
            folder.path(),
            &["query", "-t", table, "--format", "csv", "--partitioner", "grid", "--index", "stored", sql],
        );
        assert_eq!(found, (0, "size\n0.1\n".into(), String::new()));
    }
    let (status, _, error) =
        kelir(folder.path(), &["query", "SELECT INTERVAL '1 day' AS span", "-o", "t.parquet"]);
    assert!(status == 1 && error.contains("column span"), "{error}");
}

/// Runs each command in the `console` blocks of the docs, and compares what it prints.
#[test]
fn the_commands_in_the_docs() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..");
    let mut commands = 0;
    for page in ["README.md", "docs/cli.md", "docs/sql.md"] {
        let text = std::fs::read_to_string(root.join(page)).unwrap();
        for block in text.split("```console\n$ ").skip(1).map(|rest| rest.split("```").next().unwrap()) {
            let (command, expected) = block.split_at(block.match_indices('"').nth(1).unwrap().0 + 2);
            let command = command.replacen("kelir", env!("CARGO_BIN_EXE_kelir"), 1);
            let output = Command::new("sh")
                .args(["-c", &command])
                .current_dir(root.join("crates/cli/sample"))
                .env_remove("KELIR_POSTGIS")
                .output()
                .unwrap();
            assert_eq!(
                String::from_utf8_lossy(&output.stdout),
                expected,
                "{command}{}",
                String::from_utf8_lossy(&output.stderr)
            );
            commands += 1;
        }
    }
    assert!(commands >= 3);
}
