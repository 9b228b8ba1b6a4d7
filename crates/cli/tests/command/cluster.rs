//! A scheduler and executors as processes on loopback.

use std::collections::BTreeSet;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::path::{Path, PathBuf};
use std::process::{Child, Stdio};

use serde_json::Value;

use crate::{KELIR, command, kelir, outcome, scattered, wait_for};

const TABLES: [&str; 6] = ["-t", "a=a", "-t", "b=b.csv", "-t", "c=c.geojson"];
const NEAR: &str = "ST_DWithin(a.geom, b.geom, 0.02)";

struct Node {
    process: Child,
    address: String,
}

impl Node {
    fn start(folder: &Path, arguments: &[&str]) -> Self {
        let mut process =
            command(KELIR, folder).arg("cluster").args(arguments).stdout(Stdio::piped()).spawn().unwrap();
        let mut line = String::new();
        BufReader::new(process.stdout.as_mut().unwrap()).read_line(&mut line).unwrap();
        let address = line.trim().rsplit(' ').next().unwrap().to_owned();
        assert!(address.starts_with("127.0.0.1:"), "{line}");
        Self { process, address }
    }
}

impl Drop for Node {
    fn drop(&mut self) {
        self.process.kill().and_then(|()| self.process.wait()).unwrap();
    }
}

struct Cluster {
    executors: Vec<(Node, tempfile::TempDir)>,
    scheduler: Node,
    folder: tempfile::TempDir,
}

impl Cluster {
    /// With a folder of Parquet `a`, CSV `b` and GeoJSON `c`.
    fn start(rows: usize) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path();
        std::fs::write(path.join("a.csv"), scattered(1, rows)).unwrap();
        std::fs::write(path.join("b.csv"), scattered(2, rows / 2)).unwrap();
        std::fs::create_dir(path.join("scratch")).unwrap();
        assert_eq!(kelir(path, &["partition", "a.csv", "-o", "a", "--files", "8"]).0, 0);
        assert_eq!(
            kelir(path, &["query", "-t", "b=b.csv", "-o", "c.geojson", "SELECT * FROM b WHERE id < 300"]).0,
            0
        );
        let scheduler = Node::start(path, &["scheduler", "--bind", "127.0.0.1:0", "--executor-timeout", "7"]);
        let mut cluster = Self { executors: Vec::new(), scheduler, folder };
        cluster.fill();
        cluster
    }

    fn threads(&self) -> u64 {
        let mut stream = std::net::TcpStream::connect(&self.scheduler.address).unwrap();
        stream.write_all(b"GET /kelir/status HTTP/1.0\r\n\r\n").unwrap();
        let answer = std::io::read_to_string(stream).unwrap();
        serde_json::from_str::<Value>(answer.split_once("\r\n\r\n").unwrap().1).unwrap()["threads"]
            .as_u64()
            .unwrap()
    }

    /// Starts executors until there are two, and waits until the scheduler knows just those.
    fn fill(&mut self) {
        while self.executors.len() < 2 {
            let own = tempfile::tempdir().unwrap();
            let arguments =
                ["executor", "--scheduler", &self.scheduler.address, "--threads", "1", "--spill-folder", "."];
            self.executors.push((Node::start(own.path(), &arguments), own));
        }
        wait_for("two executors", || self.threads() == 2);
    }

    fn client(&self, verb: &[&str], sql: &str) -> std::process::Command {
        let mut client = command(KELIR, self.folder.path());
        client.env("TMPDIR", self.folder.path().join("scratch")).args(verb).args(TABLES);
        client.args(["--cluster", &self.scheduler.address, sql]);
        client
    }

    fn forced(&self, options: &[&str], sql: &str) -> std::process::Command {
        self.client(&[&["query", "--format", "csv", "--platform", "datafusion"], options].concat(), sql)
    }

    fn plan(&self, options: &[&str], sql: &str) -> Value {
        let (status, plan, error) =
            outcome(&mut self.client(&[&["explain", "--format", "json"], options].concat(), sql));
        assert_eq!(status, 0, "{sql}: {error}");
        serde_json::from_str(&plan).unwrap()
    }

    fn local_rows(&self, sql: &str) -> Vec<String> {
        let arguments = [&["query", "--format", "csv", "--platform", "local", sql], &TABLES[..]].concat();
        sorted(kelir(self.folder.path(), &arguments))
    }

    /// Options that make the optimizer go by tiles, or broadcast, where it can.
    fn leaning(&self, to_tiles: bool) -> [&'static str; 2] {
        let (name, weight) = if to_tiles {
            ("tiles.json", "cluster.fetch.byte")
        } else {
            ("broadcast.json", "spatial.tile.row")
        };
        let profile = format!(r#"{{"version": 1, "weights": {{"{weight}": 1000}}}}"#);
        std::fs::write(self.folder.path().join(name), profile).unwrap();
        ["--profile", name]
    }

    fn has_left_nothing(&self) -> bool {
        self.folder.path().join("scratch").read_dir().unwrap().next().is_none()
    }
}

fn sorted((status, output, error): (i32, String, String)) -> Vec<String> {
    assert_eq!(status, 0, "{error}");
    let mut rows: Vec<_> = output.lines().skip(1).map(str::to_owned).collect();
    rows.sort();
    rows
}

fn operator<'a>(plan: &'a Value, name: &str) -> &'a Value {
    let found = plan["operators"].as_array().unwrap().iter().find(|operator| operator["name"] == name);
    found.unwrap_or_else(|| panic!("no {name} in {plan:#}"))
}

#[test]
fn each_operator_gives_the_local_rows() {
    let cluster = Cluster::start(12_000);
    let join = |kind: &str, on: &str| format!("SELECT a.id, b.id, b.kind FROM a {kind} JOIN b ON {on}");
    let window = "SELECT id, ST_AsText(geom) FROM a WHERE ST_Intersects(geom, ST_MakeEnvelope(1, 1, 2, 2)) AND id % 2 = 0";
    let counts = format!(
        "SELECT a.kind, count(*), sum(b.id + 1), count(DISTINCT b.kind) FILTER (WHERE b.id < 9) FROM a JOIN b ON {NEAR} GROUP BY a.kind"
    );
    let nearest = "SELECT b.id, ST_Distance(a.geom, b.geom) FROM b LEFT JOIN a ON ST_KNN(b.geom, a.geom, 3)";
    let anti = format!("SELECT id FROM a WHERE NOT EXISTS (SELECT 1 FROM b WHERE {NEAR})");
    let staged = "SELECT a.id, c.id FROM a JOIN c ON ST_Contains(c.geom, a.geom)";
    let cases = [
        ("SpatialFilter", "prepared", window.to_owned()),
        ("SpatialJoin", "broadcast", join("", "ST_Intersects(a.geom, b.geom)")),
        ("SpatialJoin", "broadcast", join("FULL", NEAR)),
        ("SpatialJoin", "broadcast", staged.to_owned()),
        ("SpatialJoin", "by tiles", join("", "ST_Intersects(a.geom, b.geom) AND a.kind < b.kind")),
        ("SpatialJoin", "by tiles", join("FULL", NEAR)),
        ("SpatialJoin", "by tiles", join("LEFT", "ST_DWithinSphere(a.geom, b.geom, 2000)")),
        ("SpatialJoin", "by tiles", anti),
        ("SpatialJoin", "by tiles", counts),
        ("SpatialJoin", "by tiles", format!("SELECT count(*) FROM a JOIN b ON {NEAR}")),
        ("NearestJoin", "broadcast", nearest.to_owned()),
        ("NearestJoin", "broadcast", format!("SELECT id % 9, count(*) FROM ({nearest}) GROUP BY 1")),
    ];
    for (name, algorithm, sql) in cases {
        let leaning = cluster.leaning(algorithm == "by tiles");
        let expected = cluster.local_rows(&sql);
        assert!(
            !expected.is_empty() && sorted(outcome(&mut cluster.forced(&leaning, &sql))) == expected,
            "{sql}"
        );

        let plan = cluster.plan(&[&["--analyze", "--platform", "datafusion"], &leaning[..]].concat(), &sql);
        let own = operator(&plan, name);
        assert_eq!(own["platform"], "datafusion:cluster", "{plan:#}");
        assert!(own["algorithm"].as_str().unwrap().starts_with(algorithm), "{plan:#}");
        assert!(own["actual_rows"].as_u64() > Some(0), "{plan:#}");
        assert!(
            own["busiest_task_ms"].as_f64() >= own["idlest_task_ms"].as_f64().or(Some(f64::MAX)),
            "{plan:#}"
        );
    }
    let plan = cluster.plan(&["--analyze", "--platform", "datafusion"], window);
    assert!(operator(&plan, "Scan")["counters"]["parts skipped"].as_u64() >= Some(4), "{plan:#}");
    assert!(cluster.has_left_nothing());
}

/// With two points to a cluster no row is a border row, so the clusters are the same sets everywhere.
#[test]
fn dbscan_gives_the_local_clusters() {
    let cluster = Cluster::start(6000);
    let clusters = |rows: Vec<String>| {
        let mut members = std::collections::BTreeMap::<_, BTreeSet<_>>::new();
        for (id, label) in rows.iter().filter_map(|row| row.split_once(',')) {
            members.entry(label.to_owned()).or_default().insert(id.to_owned());
        }
        members.into_iter().map(|(label, ids)| (label.is_empty(), ids)).collect::<BTreeSet<_>>()
    };
    let sql = "SELECT id, ST_ClusterDBSCAN(geom, 0.04, 2) OVER () FROM a";
    let expected = clusters(cluster.local_rows(sql));
    assert!(expected.len() > 100 && clusters(sorted(outcome(&mut cluster.forced(&[], sql)))) == expected);
    assert_eq!(
        operator(&cluster.plan(&["--platform", "datafusion"], sql), "Dbscan")["platform"],
        "datafusion:cluster"
    );

    let sql =
        "SELECT count(DISTINCT n), count(n) FROM (SELECT ST_ClusterDBSCAN(geom, 0.1, 6) OVER () AS n FROM a)";
    assert_eq!(sorted(outcome(&mut cluster.forced(&[], sql))), cluster.local_rows(sql));
}

#[test]
fn small_jobs_stay_here_and_faults_come_back_as_they_are() {
    let cluster = Cluster::start(2000);
    let sql = format!("SELECT count(*) FROM a JOIN b ON {NEAR}");
    let plan = cluster.plan(&[], &sql);
    assert!(
        plan["operators"].as_array().unwrap().iter().all(|one| one["platform"] != "datafusion:cluster"),
        "{plan:#}"
    );

    let overflow = "SELECT id * 9223372036854775807 FROM a WHERE id = 2";
    let (status, _, error) = outcome(&mut cluster.forced(&[], overflow));
    assert_eq!((status, error), (1, kelir(cluster.folder.path(), &["query", "-t", "a=a", overflow]).2));

    // Only `a` lies in this folder, so `b` is staged there, and is gone afterwards.
    let shared = ["--shared-folder", "a"];
    assert_eq!(sorted(outcome(&mut cluster.forced(&shared, &sql))), cluster.local_rows(&sql));
    let plan = cluster.plan(&["--platform", "datafusion", shared[0], shared[1]], &sql);
    assert_eq!(plan.to_string().matches("stage for the cluster").count(), 1, "{plan:#}");
    let names = cluster.folder.path().join("a").read_dir().unwrap().map(|entry| entry.unwrap().file_name());
    assert!(names.into_iter().all(|name| !name.to_string_lossy().starts_with('.')));
}

fn files_below(folder: &Path) -> Vec<PathBuf> {
    let paths = folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
    paths.flat_map(|path| if path.is_dir() { files_below(&path) } else { vec![path] }).collect()
}

/// Each run kills an executor later than the last: first while it shuffles, then while it joins.
#[test]
fn ten_runs_that_each_lose_an_executor() {
    let mut cluster = Cluster::start(20_000);
    let sql = "SELECT a.id, b.id FROM a FULL JOIN b ON ST_DWithin(a.geom, b.geom, 0.05)";
    let expected = cluster.local_rows(sql);
    let leaning = cluster.leaning(true);
    for run in 0..10 {
        let mut client = cluster.forced(&leaning, sql);
        let client = std::thread::spawn(move || outcome(&mut client));
        let (victim, folder) = cluster.executors.pop().unwrap();
        let mut written = BTreeSet::new();
        wait_for("the executor to work", || {
            written.extend(files_below(folder.path()));
            written.len() > 6 + 3 * run / 2 || client.is_finished()
        });
        assert!(!client.is_finished(), "run {run} ended after {written:?}: {}", client.join().unwrap().2);
        drop(victim);
        assert!(sorted(client.join().unwrap()) == expected, "run {run}");
        cluster.fill();
    }
}

#[test]
fn a_lost_scheduler_or_the_last_executor_is_an_error() {
    for loses_scheduler in [true, false] {
        let mut cluster = Cluster::start(20_000);
        let mut client = cluster.forced(
            &[],
            "SELECT count(*) FROM a JOIN b ON ST_DWithin(a.geom, b.geom, 20) AND a.id + b.id > 9",
        );
        let client = std::thread::spawn(move || outcome(&mut client));
        wait_for("a task", || {
            cluster.executors.iter().any(|(_, folder)| !files_below(folder.path()).is_empty())
        });
        if loses_scheduler {
            cluster.scheduler.process.kill().unwrap()
        } else {
            cluster.executors.clear()
        }
        let (status, _, error) = client.join().unwrap();
        let cause = if loses_scheduler { "the cluster's scheduler at" } else { "has no executor" };
        assert!(status == 1 && error.contains(cause), "{error}");
    }
}

#[test]
fn another_version_or_another_server_is_refused() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let folder = tempfile::tempdir().unwrap();
    let address = listener.local_addr().unwrap().to_string();
    let newer = r#"{"version": "99.0.0", "threads": 4}"#;
    let server = std::thread::spawn(move || {
        for body in [newer, newer, "<html>"] {
            let mut stream = listener.accept().unwrap().0;
            assert!(stream.read(&mut [0; 4096]).unwrap() > 0);
            write!(stream, "HTTP/1.1 200 OK\r\ncontent-length: {}\r\n\r\n{body}", body.len()).unwrap();
        }
    });
    let client = ["query", "--cluster", &address, "SELECT 1"];
    let executor = ["cluster", "executor", "--scheduler", &address];
    let refused = |arguments: &[&str], cause: &str| {
        let (status, _, error) = kelir(folder.path(), arguments);
        assert!(status == 1 && error.contains(cause), "{error}");
    };
    refused(&client, "is Kelir 99.0.0, and this is Kelir");
    refused(&executor, "need one version");
    refused(&client, "is not a Kelir scheduler");
    server.join().unwrap();
    refused(&client, "cannot reach the cluster's scheduler");
}
