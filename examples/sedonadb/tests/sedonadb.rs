//! The plugin against the real SedonaDB. `scripts/test` installs it.

#[path = "../../../tests/engine/private_server.rs"]
mod private_server;
#[path = "../../../tests/slt/runner.rs"]
mod slt_runner;
#[allow(dead_code, reason = "shared with the engine tests, which use the rest of it")]
#[path = "../../../tests/engine/support.rs"]
mod support;

use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Duration;

use kelir::Profile;
use kelir::prelude::*;
use kelir_sedonadb::SedonaDb;
use sqllogictest::{QueryExpect, Record};

use self::support::{Database, assert_fails, in_memory, lattice, lines, only, platforms_of};

fn python() -> String {
    std::env::var("KELIR_SEDONADB_PYTHON").expect(
        "set KELIR_SEDONADB_PYTHON to a Python with examples/sedonadb/requirements.txt, as scripts/test does",
    )
}

/// A context with `plugin`, and the tables `a` and `b` of 2,000 points each.
async fn with_points(plugin: SedonaDb) -> Context {
    let context = kelir::context().with_plugin(plugin);
    lattice(&context, "a", 2000).await;
    lattice(&context, "b", 2000).await;
    context
}

const NEIGHBOURS: &str =
    "SELECT a.id AS first, b.id AS second FROM a JOIN b ON ST_DWithin(a.geom, b.geom, 1)";

async fn answer(context: &Context, sql: &str) -> Vec<String> {
    lines(&context.sql(sql).await.unwrap()).await
}

/// Checks that SedonaDB runs each `operator` of `sql`, and gives the local platform's rows.
async fn assert_runs_exactly(context: &Context, operator: &str, sql: &str) {
    let pinned = context.clone().with_platform(SedonaDb::ID);
    let plan = pinned.sql(sql).await.unwrap().analyze().await.unwrap();
    assert_eq!(platforms_of(&plan, operator), ["sedonadb"], "{sql}\n{plan}");
    let local = context.clone().with_platform(Local::ID);
    assert_eq!(answer(&pinned, sql).await, answer(&local, sql).await, "{sql}");
}

#[tokio::test]
async fn it_wins_a_join_under_some_weights_and_loses_it_under_others() {
    let context = with_points(SedonaDb::new(python())).await;
    let plan = context.sql(NEIGHBOURS).await.unwrap().explain().await.unwrap();
    assert_ne!(only(&plan, "SpatialJoin").platform, "sedonadb", "{plan}");

    // As if Kelir's own joins took ten milliseconds for each row or pair.
    let mut slow_joins = Profile::default();
    for (quantity, _) in context.profile().weights() {
        if quantity.starts_with("spatial.") {
            slow_joins = slow_joins.with_weight(quantity, 10.0);
        }
    }
    let weighted = context.clone().with_profile(slow_joins);
    let plan = weighted.sql(NEIGHBOURS).await.unwrap().analyze().await.unwrap();
    assert_eq!(only(&plan, "SpatialJoin").platform, "sedonadb", "{plan}");

    let expected = answer(&context.with_platform(Local::ID), NEIGHBOURS).await;
    assert_eq!(expected.len(), 2000 + 2 * (4 * 499 + 3 * 500));
    assert_eq!(answer(&weighted, NEIGHBOURS).await, expected);
}

/// What marks a query of the `.slt` files whose join SedonaDB does not take.
const JOINS_ELSEWHERE: [&str; 5] = [
    "id = 5 OR EXISTS", // a mark join
    "INTERVAL",         // arithmetic in a residual term
    "r.opened <= s.at", // a comparison of times
    "z.reach",          // a distance that differs from row to row
    "FROM ports",       // a distance in metres
];

#[tokio::test]
async fn pinned_it_passes_the_slt_files_of_joins() {
    let database = Database::new(slt_runner::SETUP).await;
    let context = database.context().await.with_plugin(SedonaDb::new(python())).with_platform(SedonaDb::ID);
    for name in slt_runner::TABLES {
        context.register(name, in_memory(&context, name).await);
    }
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tests/slt");
    let files = ["joins.slt", "distance.slt", "using.slt"].map(|name| folder.join(name));
    let failures = slt_runner::failures(&context, &files).await;
    assert!(failures.is_empty(), "{}", failures.join("\n"));

    let mut joins_on_sedonadb = 0;
    for record in slt_runner::records(&files) {
        let Record::Query { sql, expected: QueryExpect::Results { .. }, .. } = record else { continue };
        let plan = context.sql(&sql).await.unwrap().analyze().await.unwrap();
        let is_expected = !JOINS_ELSEWHERE.iter().any(|mark| sql.contains(mark));
        for platform in platforms_of(&plan, "SpatialJoin") {
            assert_eq!(platform == "sedonadb", is_expected, "{sql}\n{plan}");
            joins_on_sedonadb += usize::from(is_expected);
        }
    }
    assert!(joins_on_sedonadb >= 12, "SedonaDB ran only {joins_on_sedonadb} joins");
}

/// Shapes on which SedonaDB's own predicates go wrong.
const AWKWARD_SHAPES: &str = "id,geom
1,POINT(0 0)
2,POINT(4 2)
3,POINT EMPTY
4,POLYGON EMPTY
5,\"MULTIPOINT(EMPTY,(1 1))\"
6,\"LINESTRING(0 0.1,0.2 0.2)\"
7,\"LINESTRING(0.4 0,0.1 0.3,0.4 0.6)\"
8,\"LINESTRING(4 0,4 4)\"
9,\"POLYGON((0 0,4 0,4 4,0 4,0 0))\"
10,\"POLYGON((2 2,6 2,6 6,2 6,2 2))\"
11,\"GEOMETRYCOLLECTION(POLYGON((0 0,4 0,4 4,0 4,0 0)),POLYGON((4 0,8 0,8 4,4 4,4 0)))\"
12,
";

async fn with_awkward_shapes() -> Context {
    let context = kelir::context().with_plugin(SedonaDb::new(python()));
    context.register("t", context.read_bytes("t.csv", AWKWARD_SHAPES.to_owned()).await.unwrap());
    context
}

#[tokio::test]
async fn each_predicate_gives_the_local_rows_for_awkward_shapes() {
    let context = with_awkward_shapes().await;
    for name in
        "Intersects Disjoint Contains Within Covers CoveredBy Touches Crosses Overlaps Equals".split(' ')
    {
        // The lines 6 and 7 cross within rounding error of a vertex. GEOS finds that they meet, but takes it for a touch.
        let rows =
            if matches!(name, "Touches" | "Crosses") { "(SELECT * FROM t WHERE id <> 6)" } else { "t" };
        let join = format!(
            "SELECT a.id, b.id AS other FROM {rows} a FULL JOIN {rows} b ON ST_{name}(a.geom, b.geom)"
        );
        assert_runs_exactly(&context, "SpatialJoin", &join).await;
        let filter = format!("SELECT * FROM t WHERE ST_{name}(geom, 'POLYGON((0 0,4 0,4 4,0 4,0 0))')");
        assert_runs_exactly(&context, "SpatialFilter", &filter).await;
    }
}

#[tokio::test]
async fn it_declines_a_distance_between_shapes() {
    let context = with_awkward_shapes().await;
    let sql = "SELECT count(*) FROM t a JOIN t b ON ST_DWithin(a.geom, b.geom, 0.2)";
    let frame = context.clone().with_platform(SedonaDb::ID).sql(sql).await.unwrap();
    assert_eq!(only(&frame.explain().await.unwrap(), "SpatialJoin").platform, "sedonadb");
    assert_ne!(only(&frame.analyze().await.unwrap(), "SpatialJoin").platform, "sedonadb");
    assert_eq!(lines(&frame).await, answer(&context.with_platform(Local::ID), sql).await);
}

#[tokio::test]
async fn a_filter_and_a_join_are_one_statement() {
    let context = with_points(SedonaDb::new(python())).await;
    let sql = format!("{NEIGHBOURS} WHERE ST_Within(a.geom, ST_MakeEnvelope(0, 0, 9, 9))");
    assert_runs_exactly(&context, "SpatialJoin", &sql).await;

    let plan = context.with_platform(SedonaDb::ID).sql(&sql).await.unwrap().analyze().await.unwrap();
    assert_eq!(only(&plan, "SpatialFilter").platform, "sedonadb", "{plan}");
    let statements: Vec<_> = plan.transfers.iter().flat_map(|transfer| &transfer.statements).collect();
    assert_eq!(statements.len(), 1, "{plan}");
}

/// A shell script to start in the place of Python.
fn script(folder: &Path, body: &str) -> PathBuf {
    // Another process writes it: a descriptor that this one had open could leak into another test's child, and
    // make the file busy.
    let path = folder.join("python");
    let text = format!("#!/bin/sh\n{body}\n");
    let write = Command::new("sh").args(["-c", "printf %s \"$1\" > \"$2\"", "sh", &text]).arg(&path).status();
    assert!(write.unwrap().success());
    std::fs::set_permissions(&path, std::fs::Permissions::from_mode(0o755)).unwrap();
    path
}

#[tokio::test]
async fn a_process_that_cannot_start_or_that_ends_is_an_error() {
    let folder = tempfile::tempdir().unwrap();
    let cases = [
        (folder.path().join("missing"), ["cannot start SedonaDB", "missing"]),
        (script(folder.path(), "echo out of luck >&2; exit 3"), ["ended (exit status: 3)", "out of luck"]),
    ];
    for (python, message) in cases {
        let context = with_points(SedonaDb::new(python)).await.with_platform(SedonaDb::ID);
        assert_fails(context.sql(NEIGHBOURS).await.unwrap().collect().await, &message);
    }
}

#[tokio::test]
async fn queries_share_a_process_until_one_is_dropped() {
    let folder = tempfile::tempdir().unwrap();
    let log = folder.path().join("started");
    let python =
        script(folder.path(), &format!("echo $$ >> '{}'; exec '{}' \"$@\"", log.display(), python()));
    let started =
        || -> Vec<String> { std::fs::read_to_string(&log).unwrap().lines().map(From::from).collect() };
    let context = with_points(SedonaDb::new(python)).await.with_platform(SedonaDb::ID);
    let expected = answer(&context, NEIGHBOURS).await;
    assert_eq!(answer(&context, NEIGHBOURS).await, expected);
    assert_eq!(started().len(), 1);

    // A nested loop over 400 million pairs.
    lattice(&context, "many", 20_000).await;
    let sql = "SELECT count(*) FROM many a JOIN many b ON ST_Equals(a.geom, b.geom)";
    let endless = context.sql(sql).await.unwrap();
    assert!(tokio::time::timeout(Duration::from_secs(5), endless.collect()).await.is_err());

    assert_eq!(answer(&context, NEIGHBOURS).await, expected);
    let processes = started();
    assert_eq!(processes.len(), 2);
    let probe = Command::new("sh").args(["-c", "kill -0 $0", &processes[0]]).stderr(Stdio::null()).status();
    assert!(!probe.unwrap().success(), "the first process is still there");
}
