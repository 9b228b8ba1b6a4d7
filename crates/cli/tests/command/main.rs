//! The `kelir` binary as a shell sees it.

mod advice;
#[cfg(feature = "cluster")]
mod cluster;
mod connections;
#[cfg(target_os = "linux")]
mod damaged;
mod faults;
mod grids;
#[cfg(feature = "kafka")]
mod kafka;
#[path = "../../../../tests/engine/private_server.rs"]
mod private_server;
#[cfg(feature = "kafka")]
mod registry;
mod released;
mod remote;
mod scripts;
mod spilling;
mod terminal;
mod workbench;

use std::path::Path;
use std::process::Command;
use std::time::{Duration, Instant};

use serde_json::{Value, json};

/// The program `name` with none of this machine's settings.
fn command(name: &str, folder: &Path) -> Command {
    let mut command = Command::new(name);
    command.current_dir(folder).env_clear().env("HOME", folder).env("XDG_CONFIG_HOME", folder);
    command.envs(std::env::vars_os().filter(|(name, _)| name == "PATH"));
    command
}

/// The exit status, standard output and standard error.
fn outcome(command: &mut Command) -> (i32, String, String) {
    let output = command.output().unwrap();
    (
        output.status.code().unwrap(),
        String::from_utf8(output.stdout).unwrap(),
        String::from_utf8(output.stderr).unwrap(),
    )
}

const KELIR: &str = env!("CARGO_BIN_EXE_kelir");

fn kelir(folder: &Path, arguments: &[&str]) -> (i32, String, String) {
    outcome(command(KELIR, folder).args(arguments))
}

/// A command line in which `kelir` is the binary.
fn sh(folder: &Path, line: &str) -> (i32, String, String) {
    outcome(command("bash", folder).args([
        "-o",
        "pipefail",
        "-c",
        &format!("kelir() {{ '{KELIR}' \"$@\"; }}; {line}"),
    ]))
}

fn server() -> String {
    private_server::setting("KELIR_TEST_POSTGIS")
}

fn folder() -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("t.csv"), "name,size,lon,lat\n\"a, b\",0.1,1,2.5\n\"\",,,3\n").unwrap();
    folder
}

fn wait_for(what: &str, mut holds: impl FnMut() -> bool) {
    let start = Instant::now();
    while !holds() {
        assert!(start.elapsed() < Duration::from_secs(120), "waited in vain for {what}");
        std::thread::sleep(Duration::from_millis(5));
    }
}

/// CSV of scattered points and small triangles, with a few NULLs.
fn scattered(seed: u64, rows: usize) -> String {
    let mut state = seed;
    let mut random = || {
        state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (state >> 11) as f64 / (1u64 << 53) as f64
    };
    let row = |id: usize| {
        let x = 10.0 * random().powi(2);
        let y = 10.0 * random();
        let wkt = match id % 100 {
            0 => String::new(),
            1..80 => format!("POINT({x} {y})"),
            _ => format!("POLYGON(({x} {y},{} {y},{x} {},{x} {y}))", x + 0.2, y + 0.2),
        };
        format!("{id},k{},\"{wkt}\"\n", id % 7)
    };
    (0..rows).map(row).fold("id,kind,geom\n".to_owned(), |all, row| all + &row)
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
        (&["query", "SELEC 1"], 1, "syntax error at or near \"SELEC\""),
        (&["query", "SELEC 1"], 1, "line 1, column 1"),
        (&["query", "-t", "t=gone.csv", "SELECT 1"], 1, "gone.csv"),
        (&["query"], 2, "<SQL>"),
        (&["query", "-t", "t", "SELECT 1"], 2, "NAME=SOURCE"),
        (&["query", "--platform", "postgis", "SELECT 1"], 2, "--postgis URL"),
        (&["query", "-t", "t=pg:parks", "SELECT 1"], 2, "--postgis URL"),
        (&["query", "-o", "out.xyz", "SELECT 1"], 2, ".geojson"),
        (&["query", "-o", "s3://bucket/out.csv", "SELECT 1"], 2, "upload it"),
        (&["describe", "pg.parks"], 2, "pg:parks"),
        (&["describe", "pg.csv"], 1, "pg.csv"),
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
    let usual = cost().unwrap();
    let file = folder.path().join("kelir/profile.json");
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
    assert_eq!(
        kelir(folder.path(), &["query", "SELECT INTERVAL '1 day' AS span", "-o", "span.parquet"]).0,
        0
    );
    assert_eq!(kelir(folder.path(), &["query", "--format", "csv", "FROM 'span.parquet'"]).1, "span\n1 day\n");
}

#[test]
fn a_table_is_written_in_each_mode() {
    let folder = folder();
    let table = format!("written_{}", std::process::id());
    let run =
        |rest: &str| sh(folder.path(), &format!("kelir query --postgis 'db={}' -t t=t.csv {rest}", server()));
    let write = |sql: &str, mode: &str| run(&format!("\"{sql}\" -o pg:db/{table} {mode}")).0;
    let statuses = [
        write("SELECT lat, size, geom FROM t", "--mode upsert --key lat"),
        write("SELECT 5 AS lat", ""),
        write("SELECT 5 AS lat", "--mode upsert"),
        write("SELECT 5 AS lat, 1 AS size", "--mode replace"),
        write("SELECT 6 AS lat, 2 AS size", "--mode append"),
        write("SELECT 5 AS lat, 7 AS size", "--mode upsert --key lat"),
    ];
    assert_eq!(statuses, [0, 1, 2, 0, 0, 0]);
    assert_eq!(
        run(&format!("--format csv 'SELECT lat, size FROM db.{table} ORDER BY 1'")).1,
        "lat,size\n5,7\n6,2\n"
    );
}

#[test]
fn a_key_in_quotes_may_hold_a_comma() {
    let folder = folder();
    let table = format!("pg:keyed_{}", std::process::id());
    let url = server();
    for n in [1, 2] {
        let sql = format!(r#"SELECT 1 AS "a,b", 1 AS c, {n} AS n"#);
        let arguments =
            ["query", "--postgis", &url, &sql, "-o", &table, "--mode", "upsert", "--key", r#""a,b",C"#];
        let (status, _, error) = kelir(folder.path(), &arguments);
        assert_eq!(status, 0, "{error}");
    }
    let source = format!("t={table}");
    let arguments = ["query", "--postgis", &url, "-t", &source, "--format", "csv", "SELECT n FROM t"];
    assert_eq!(kelir(folder.path(), &arguments).1, "n\n2\n");
}

#[test]
fn standard_input_read_options_and_parameters() {
    let folder = folder();
    let sql = "SELECT day, $n * 2 - $x AS n, $code AS code, $text AS text FROM t WHERE day > $from AND ST_Intersects(geom, $area)";
    let values = "--param n=-3 --param x=0.5 --param code=007 --param \"text=it's; --\" --param from=2024-01-15 --param 'area=POINT(1 2)'";
    let line = format!(
        "printf 'day;x;y\\n01/02/2024;1;2' | gzip | kelir query -t t=- -r t.date-order=dmy --format csv {values} '{sql}'"
    );
    assert_eq!(
        sh(folder.path(), &line),
        (0, "day,n,code,text\n2024-02-01,-6.5,007,it's; --\n".into(), String::new())
    );
}

#[test]
fn a_misspelt_name_gets_a_suggestion() {
    for (rest, status, cause) in [
        ("'SELECT * FROM placse'", 1, "did you mean places?"),
        ("'SELECT nmae FROM places'", 1, "did you mean name?"),
        ("'SELECT ST_Centriod(geom) FROM places'", 1, "did you mean st_centroid?"),
        ("--param radius=1 'SELECT $raduis'", 1, "did you mean radius?"),
        ("-r encodnig=utf-8 'SELECT 1'", 2, "did you mean encoding?"),
        ("-r place.header=1 'SELECT 1'", 2, "did you mean places?"),
    ] {
        let found = sh(folder().path(), &format!("kelir query -t places=t.csv {rest}"));
        assert!(found.0 == status && found.2.contains(cause), "{rest}: {found:?}");
    }
}

#[test]
fn a_config_names_tables_and_servers_which_are_opened_when_needed() {
    let folder = folder();
    let config = format!(
        "version = 1\n[servers]\ndb = '{}'\nbroken = 'no url'\n[tables]\ngone = 'gone.csv'\nsystems = 'pg:db/spatial_ref_sys'\n\
         [tables.places]\nsource = 't.csv'\nxy = ['lat', 'lon']\ncrs = 2056\n",
        server()
    );
    std::fs::write(folder.path().join("kelir.toml"), &config).unwrap();
    let sql = "SELECT geom, auth_name FROM places JOIN systems ON srid = ST_SRID(geom) JOIN db.spatial_ref_sys USING (srid, auth_name)";
    for start in ["kelir query", "mkdir sub; cd sub; kelir query --config ../kelir.toml"] {
        assert_eq!(
            sh(folder.path(), &format!("{start} --format csv '{sql}'")),
            (0, "geom,auth_name\nPOINT(2.5 1),EPSG\n".into(), String::new())
        );
    }
    assert_eq!(
        sh(
            folder.path(),
            "kelir query -r crs=3857 --format csv 'SELECT max(ST_SRID(geom)) AS s FROM places'"
        )
        .1,
        "s\n3857\n"
    );
    assert!(kelir(folder.path(), &["query", "SELECT * FROM place"]).2.contains("did you mean places?"));
    for (text, cause) in [
        ("version = 2\nnew = 1", "version 2"),
        ("[servers]\npg = postgres://a:secret@b", "line 2"),
        ("servers = 'a:secret@b'", "line 1"),
    ] {
        std::fs::write(folder.path().join("kelir.toml"), text).unwrap();
        let (status, _, error) = kelir(folder.path(), &["query", "SELECT 1"]);
        assert!(status == 1 && error.contains(cause) && !error.contains("secret"), "{error}");
    }
}

#[test]
fn an_address_that_is_refused_is_not_shown() {
    let folder = folder();
    std::fs::write(folder.path().join("seen.csv"), "id,at,lon,lat\n1,2026-01-01T00:00:00Z,1,2").unwrap();
    for (line, cause) in [
        ("query -o postgres://me:secret@127.0.0.1/gis 'SELECT 1'", "pg:TABLE"),
        ("explain -o https://me:secret@127.0.0.1/plan.txt 'SELECT 1'", "not an address"),
        ("partition seen.csv -o https://me:secret@127.0.0.1/parts", "not an address"),
        ("query -t t=s3://me:secret@bucket/t.parquet 'SELECT 1'", "AWS_ACCESS_KEY_ID"),
    ] {
        let (status, _, error) =
            sh(folder.path(), &format!("export AWS_ENDPOINT=http://127.0.0.1:1; kelir {line}"));
        assert!(status != 0 && error.contains(cause) && !error.contains("secret"), "{line}: {error}");
    }
}

#[test]
fn a_second_server_leaves_the_one_in_the_environment() {
    let count = "SELECT count(*) AS n FROM pg.spatial_ref_sys a JOIN other.spatial_ref_sys b USING (srid) WHERE srid = 4326";
    let line = format!(
        "export KELIR_POSTGIS='{0}'; kelir query --postgis 'other={0}' --format csv '{count}'",
        server()
    );
    assert_eq!(sh(folder().path(), &line), (0, "n\n1\n".into(), String::new()));
}

#[test]
fn describe_counts_what_is_there_and_says_what_was_guessed() {
    let folder = folder();
    let rows = "day;wkt\n31.01.2024;POINT(1 2)\n01.02.2024;POLYGON((0 0,2 2,2 0,0 2,0 0))\n02.02.2024;POINT(\n03.02.2024;";
    std::fs::write(folder.path().join("odd.csv"), rows).unwrap();
    let describe = |source| {
        let (_, json, error) =
            kelir(folder.path(), &["describe", source, "--format", "json", "--postgis", &server()]);
        serde_json::from_str::<Value>(&json).expect(&error)
    };
    let found = describe("odd.csv");
    let shapes = json!({"name": "wkt", "type": "geometry", "crs": null, "extent": [0.0, 0.0, 2.0, 2.0], "nulls": 2, "invalid": 1,
        "types": [{"name": "Point", "rows": 1}, {"name": "Polygon", "rows": 1}]});
    assert_eq!(
        (&found["rows"], &found["columns"]),
        (&json!(4), &json!([{"name": "day", "type": "date"}, shapes]))
    );
    assert!(
        ["';'", "day first in day", "line 4"]
            .iter()
            .all(|guess| found["details"].to_string().contains(guess)),
        "{found}"
    );
    assert!(describe("pg:spatial_ref_sys")["details"].to_string().contains("B-tree on srid"));
}

/// Runs each command in the `console` blocks of `pages`, beside the sample data and after the shell line
/// `setup`, and compares what it prints. Gives the number of commands.
fn run_the_commands_in(pages: &[&str], setup: &str) -> usize {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..");
    let folder = tempfile::tempdir().unwrap();
    let mut commands = 0;
    for sample in root.join("crates/cli/sample").read_dir().unwrap().map(Result::unwrap) {
        std::fs::copy(sample.path(), folder.path().join(sample.file_name())).unwrap();
    }
    for page in pages {
        let text = std::fs::read_to_string(root.join(page)).unwrap();
        for block in text
            .split("```toml\n")
            .skip(1)
            .map(|rest| rest.split("```").next().unwrap())
            .filter(|block| block.contains("[tables]"))
        {
            std::fs::write(folder.path().join("kelir.toml"), block).unwrap();
        }
        let blocks = text.split("```console").skip(1).map(|rest| rest.split("```").next().unwrap());
        for step in
            blocks.flat_map(|block| block.split("\n$ ").skip(1)).map(|step| format!("{}\n", step.trim_end()))
        {
            // A command goes on while a quote is open.
            let end =
                step.match_indices('\n').find(|(at, _)| step[..*at].matches('"').count() % 2 == 0).unwrap().0;
            let (_, output, error) = sh(folder.path(), &format!("{setup}\n{}", &step[..end]));
            let is_comparable = |line: &&str| cfg!(feature = "geos") || !line.contains("invalid");
            assert!(
                output.lines().filter(is_comparable).eq(step[end + 1..].lines().filter(is_comparable))
                    && error.is_empty(),
                "{step}{output}{error}"
            );
            commands += 1;
        }
    }
    commands
}

#[test]
fn the_commands_in_the_docs() {
    let pages =
        ["README.md", "docs/cli.md", "docs/files.md", "docs/spatial.md", "docs/sql.md", "docs/streams.md"];
    assert!(run_the_commands_in(&pages, "") >= 8);
}

#[test]
fn the_commands_in_the_tutorial() {
    let server = server();
    let database = format!("tutorial_{}", std::process::id());
    let create = format!("CREATE DATABASE {database}");
    let (status, _, error) =
        outcome(Command::new("psql").args(["-Xq", server.as_str(), "-c", create.as_str()]));
    assert_eq!(status, 0, "{error}");
    let setup = format!("export KELIR_POSTGIS='{}/{database}'", server.rsplit_once('/').unwrap().0);
    assert!(run_the_commands_in(&["docs/tutorial.md"], &setup) >= 8);
}
