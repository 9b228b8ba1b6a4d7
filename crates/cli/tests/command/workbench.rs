//! `kelir serve`: its API and its guards by plain HTTP, and its page in a browser.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpStream;
use std::process::{Child, Stdio};

use serde_json::{Value, json};

use crate::{KELIR, command, server, wait_for};

const ENDLESS: &str = "SELECT max(md5(md5((a.id * b.id)::text))) FROM t a, t b";

struct Workbench {
    process: Child,
    host: String,
    token: String,
    _folder: tempfile::TempDir,
}

impl Workbench {
    fn start(options: &[&str]) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let rows: String = (0..5000).map(|id| format!("{id},=1+1,{},5500000\n", 500_000 + id)).collect();
        std::fs::write(folder.path().join("t.csv"), format!("id,note,x,y\n{rows}")).unwrap();
        let mut process = command(KELIR, folder.path())
            .args(["serve", "--port", "0"])
            .args(options)
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let mut line = String::new();
        BufReader::new(process.stdout.as_mut().unwrap()).read_line(&mut line).unwrap();
        let parts: Vec<_> = line.split('/').collect();
        assert!(parts[2].starts_with("127.0.0.1:"), "{line}");
        Self { host: parts[2].to_owned(), token: parts[3].to_owned(), process, _folder: folder }
    }

    fn with_table(options: &[&str]) -> Self {
        Self::start(&[&["-t", "t=t.csv", "-r", "crs=EPSG:25832"], options].concat())
    }

    fn open(&self, target: &str, headers: &str, body: &str) -> TcpStream {
        let mut stream = TcpStream::connect(&self.host).unwrap();
        let method = if body.is_empty() { "GET" } else { "POST" };
        let head = format!(
            "{method} {target} HTTP/1.0\r\n{headers}\r\ncontent-type: application/json\r\ncontent-length: {}",
            body.len()
        );
        stream.write_all(format!("{head}\r\n\r\n{body}").as_bytes()).unwrap();
        stream
    }

    fn send(&self, path: &str, body: &str) -> TcpStream {
        self.open(&format!("/{}/{path}", self.token), &format!("host: {}", self.host), body)
    }

    fn get(&self, path: &str) -> Value {
        json_in(self.send(path, "")).1
    }

    fn run(&self, sql: &str) -> (u16, Value) {
        json_in(
            self.send(
                "api/results",
                &json!({ "sql": sql, "parameters": { "n": 3, "unused": "x" } }).to_string(),
            ),
        )
    }

    #[track_caller]
    fn assert_refuses(&self, sql: &str, status: u16, cause: &str) {
        let answer = self.run(sql);
        assert!(
            answer.0 == status && answer.1["error"]["message"].as_str().unwrap().contains(cause),
            "{answer:?}"
        );
    }
}

impl Drop for Workbench {
    fn drop(&mut self) {
        self.process.kill().and_then(|()| self.process.wait()).unwrap();
    }
}

fn answer(stream: TcpStream) -> (u16, String) {
    let text = std::io::read_to_string(stream).unwrap();
    (text[9..12].parse().unwrap(), text.split_once("\r\n\r\n").unwrap().1.to_owned())
}

fn json_in(stream: TcpStream) -> (u16, Value) {
    let (status, body) = answer(stream);
    (status, serde_json::from_str(&body).unwrap_or_else(|_| panic!("{status}: {body}")))
}

#[test]
fn it_needs_the_token_its_own_host_and_its_own_origin() {
    let workbench = Workbench::with_table(&[]);
    let own = format!("host: {}", workbench.host);
    let page = format!("/{}/", workbench.token);
    let status = |target: &str, headers: &str| answer(workbench.open(target, headers, "")).0;
    assert_eq!(status(&page, &own), 200);
    assert_eq!(status(&page, &format!("{own}\r\norigin: http://{}", workbench.host)), 200);
    assert_eq!(status(page.trim_end_matches('/'), &own), 303);
    assert_eq!(status(&format!("{page}../Cargo.toml"), &own), 404);
    for target in ["/", "/api/workspace", &format!("/{}/api/workspace", "0".repeat(32))] {
        assert_eq!(status(target, &own), 403, "{target}");
    }
    for headers in [
        "host: other.test",
        "x: y",
        &format!("{own}\r\norigin: http://other.test"),
        &format!("{own}\r\norigin: null"),
    ] {
        assert_eq!(status(&page, headers), 403, "{headers}");
    }
}

#[test]
fn a_request_reads_only_the_given_tables_and_changes_nothing() {
    let workbench = Workbench::with_table(&["--postgis", &server()]);
    workbench.assert_refuses("SELECT * FROM pg.spatial_ref_sys", 422, "only those that it was started with");
    workbench.assert_refuses("SELECT (SELECT count(*) FROM pg.public.spatial_ref_sys)", 422, "only those");
    workbench.assert_refuses("SELECT * FROM 't.csv'", 422, "not allowed here");
    workbench.assert_refuses("COPY t TO 'out.csv'; SELECT 1", 422, "not allowed here");
    workbench.assert_refuses("INSERT INTO t VALUES (1)", 422, "not allowed here");
    assert_eq!(workbench.run("DROP VIEW t; CREATE VIEW mine AS SELECT 1; SELECT * FROM mine").1["rows"], 1);
    workbench.assert_refuses("SELECT * FROM mine", 422, "there is no table mine");
    assert_eq!(workbench.get("api/workspace")["tables"][0]["rows"], 5000);

    let error = &workbench.run("SELECT id,\n  notes FROM t").1["error"];
    assert_eq!((&error["line"], &error["column"]), (&json!(2), &json!(3)), "{error}");
    let runs = json_in(workbench.send("api/comparisons", r#"{"sql": "SELECT id FROM t WHERE id < 9"}"#)).1;
    let runs = runs["runs"]
        .as_array()
        .unwrap()
        .iter()
        .map(|run| format!("{} {}", run["platform"].as_str().unwrap(), run["rows"]));
    assert_eq!(runs.collect::<Vec<_>>(), ["auto 9", "local 9", "datafusion 9", "postgis 9"]);
}

#[test]
fn a_result_as_rows_as_a_map_and_as_files() {
    let workbench = Workbench::with_table(&[]);
    let (_, result) = workbench.run(
        "SELECT a.id, b.id, a.note, a.geom FROM t a JOIN t b ON a.id = b.id WHERE a.id < $n ORDER BY a.id",
    );
    let part = |path: &str| format!("api/results/{}/{path}", result["id"]);
    assert_eq!(
        workbench.get(&part("rows?offset=2&limit=5"))["rows"],
        json!([["2", "2", "=1+1", "POINT(500002 5500000)"]])
    );
    let map = workbench.get(&part("map"));
    assert_eq!(
        (&map["features"][0]["geometry"]["coordinates"][0], &map["features"][2]["properties"]["c1"]),
        (&json!(9), &json!(2.0))
    );
    let csv = answer(workbench.send(&part("download?format=csv"), "")).1;
    assert!(csv.contains("id,id_2,note,geom") && csv.contains("'=1+1"), "{csv}");
    assert_eq!(workbench.get(&part("download?format=geojson"))["features"].as_array().unwrap().len(), 3);

    let (_, many) = workbench.run("SELECT a.geom FROM t a, t b WHERE b.id < 21");
    let map = workbench.get(&format!("api/results/{}/map", many["id"]));
    let counted: u64 = map["features"]
        .as_array()
        .unwrap()
        .iter()
        .map(|cell| cell["properties"]["count"].as_u64().unwrap())
        .sum();
    assert_eq!((&map["is_aggregated"], counted), (&json!(true), 105_000));
    (0..8).for_each(|_| drop(workbench.run("SELECT 1")));
    assert_eq!(answer(workbench.send(&part("map"), "")).0, 404);
}

#[test]
fn size_time_and_concurrency_are_limited() {
    let workbench = Workbench::with_table(&["--memory-limit", "8MB"]);
    workbench.assert_refuses("SELECT * FROM t a, (SELECT id AS n FROM t) b", 422, "keeps at most");
    workbench.assert_refuses(&format!("SELECT '{}'", "x".repeat(1 << 20)), 413, "at most 1 MB");
    let running: Vec<_> =
        (0..4).map(|_| workbench.send("api/results", &json!({ "sql": ENDLESS }).to_string())).collect();
    wait_for("four queries", || workbench.get("api/status")["running"] == 4);
    workbench.assert_refuses("SELECT 1", 429, "running already");
    drop(running);
    wait_for("the queries to stop", || workbench.get("api/status")["running"] == 0);

    Workbench::with_table(&["--time-limit", "0.2"]).assert_refuses(ENDLESS, 504, "stopped after 200ms");
}

#[test]
fn each_example_has_rows_to_map() {
    let workbench = Workbench::start(&[]);
    let examples = workbench.get("api/workspace")["examples"].as_array().unwrap().clone();
    assert_eq!(examples.len(), 4);
    for example in examples {
        let (_, result) = workbench.run(example["sql"].as_str().unwrap());
        assert!(
            result["rows"].as_u64() > Some(20) && result["geometry"].is_u64(),
            "{example}: {}",
            result["error"]
        );
    }
}

#[test]
#[cfg(feature = "kafka")]
fn the_page_in_a_browser() {
    let kafka = crate::kafka::Kafka::start();
    let mut tests = std::process::Command::new("npm");
    tests.arg("test").current_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/../web/tooling"));
    let output =
        tests.env("KELIR_BINARY", KELIR).env("KELIR_TEST_BROKER", kafka.brokers.bootstrap_servers()).output();
    let output = output.expect("run the tests with scripts/test, which installs Node and Chromium");
    assert!(
        output.status.success(),
        "{}{}",
        String::from_utf8_lossy(&output.stdout),
        String::from_utf8_lossy(&output.stderr)
    );
}
