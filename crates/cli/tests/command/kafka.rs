//! Streams over TCP, against librdkafka's mock cluster, with Confluent's client on the other side.

mod keys;
mod partitions;
mod workers;

use std::io::Write;
use std::process::{Child, Stdio};

use rdkafka::mocking::MockCluster;
use rdkafka::producer::DefaultProducerContext;
use serde_json::{Value, json};

use crate::{command, kelir, registry, wait_for};

/// So that a group notices within seconds that a member is gone.
const QUICK: &str = "session.timeout.ms=3000&heartbeat.interval.ms=300";

pub struct Kafka {
    pub brokers: MockCluster<'static, DefaultProducerContext>,
    registry: String,
    folder: tempfile::TempDir,
}

impl Kafka {
    pub fn start() -> Self {
        Self {
            brokers: MockCluster::new(1).unwrap(),
            registry: registry::start(),
            folder: tempfile::tempdir().unwrap(),
        }
    }

    fn topic(&self, name: &str, options: &str) -> String {
        format!("kafka://{}/{name}?registry={}&{options}", self.brokers.bootstrap_servers(), self.registry)
    }

    fn save(&self, name: &str, contents: impl AsRef<[u8]>) {
        std::fs::write(self.folder.path().join(name), contents).unwrap();
    }

    #[track_caller]
    fn kelir(&self, arguments: &[&str]) -> (String, String) {
        let (status, output, error) = kelir(self.folder.path(), arguments);
        assert_eq!(status, 0, "{arguments:?}: {error}");
        (output, error)
    }

    #[track_caller]
    fn refused(&self, arguments: &[&str], cause: &str) {
        let (status, _, error) = kelir(self.folder.path(), arguments);
        assert!(status == 1 && error.contains(cause) && !error.contains("hunter2"), "{error}");
    }

    #[track_caller]
    fn query(&self, topic: &str, sql: &str) -> String {
        self.kelir(&["query", "--format", "csv", "-t", &format!("t={topic}"), sql]).0
    }

    /// Runs a worker on the topic `ships` until it is quiet. The zone `z` holds the points from 0 to 2.
    fn work(&self, arguments: &[&str]) -> (i32, String, String) {
        self.save("zones.csv", "name,wkt\nz,\"POLYGON((0 0,2 0,2 2,0 2,0 0))\"\n");
        let common =
            ["--time", "at", "--format", "csv", "--until-quiet", "2s", "--from", &self.topic("ships", QUICK)];
        kelir(self.folder.path(), &[&["stream"], arguments, &common].concat())
    }

    fn client(&self, action: &str, topic: &str, input: &[Value]) -> Vec<Value> {
        let python = std::env::var("KELIR_TEST_PYTHON")
            .expect("run the tests with scripts/test, which installs confluent-kafka");
        let mut client = command(&python, self.folder.path());
        client.arg(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/client.py"));
        client.args([&self.brokers.bootstrap_servers(), &self.registry, action, topic]);
        let mut client = client.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        input.iter().for_each(|message| writeln!(client.stdin.as_mut().unwrap(), "{message}").unwrap());
        let output = client.wait_with_output().unwrap();
        assert!(output.status.success());
        serde_json::Deserializer::from_slice(&output.stdout).into_iter().map(Result::unwrap).collect()
    }
}

fn feature(id: &str, x: f64, more: Value) -> Value {
    let mut feature = json!({ "type": "Feature", "geometry": { "type": "Point", "coordinates": [x, 1] }, "properties": {} });
    feature.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    json!({ "key": id, "text": feature.to_string() })
}

#[test]
fn geojson_upserts_deletes_and_clears_and_faults_become_dead_letters() {
    let kafka = Kafka::start();
    let knots = |knots: Value| json!({ "properties": { "knots": knots } });
    let messages = [
        feature("gone", 0.0, json!({})),
        json!({ "key": "", "text": "" }),
        feature("a", 1.0, knots(json!(3))),
        feature("b", 2.0, json!({})),
        json!({ "key": "c", "text": "{oops" }),
        feature(
            "d",
            0.0,
            json!({ "geometry": { "type": "Polygon", "coordinates": [[[0, 0], [1, 0], [1, 1], [0, 1]]] } }),
        ),
        feature("a", 3.0, knots(json!(4.5))),
        json!({ "key": "b" }),
        feature("crew", 4.0, json!({ "visibility": "crew&(day|night)" })),
        feature("odd", 5.0, json!({ "visibility": "crew&" })),
    ];
    kafka.client("write", "ships", &messages);
    let all = "SELECT id, knots, geom FROM t ORDER BY id";
    assert_eq!(
        kafka.query(&kafka.topic("ships", "dead-letters=dead.jsonl"), all),
        "id,knots,geom\na,4.5,POINT(3 1)\n"
    );
    let cleared = kafka.topic("ships", "auths=crew,night&dead-letter-topic=dead&index=tree&from=1h");
    assert_eq!(kafka.query(&cleared, all), "id,knots,geom\na,4.5,POINT(3 1)\ncrew,,POINT(4 1)\n");
    assert_eq!(kafka.query(&kafka.topic("ships", "from=end"), "SELECT count(*) AS n FROM t"), "n\n0\n");
    assert_eq!(kafka.query(&kafka.topic("ships", "from=1ms"), "SELECT count(*) AS n FROM t"), "n\n0\n");
    assert_eq!(kafka.query(&kafka.topic("ships", "expire=1ms"), "SELECT count(*) AS n FROM t"), "n\n0\n");

    let file = std::fs::read_to_string(kafka.folder.path().join("dead.jsonl")).unwrap();
    let letters: Vec<Value> = file.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert_eq!((letters.len(), &letters[0]["offset"], &letters[0]["value"]), (2, &json!(4), &json!("{oops")));
    assert!(letters[1]["reason"].as_str().unwrap().contains("closed"), "{file}");
    let letters = kafka.client("read", "dead", &[]);
    assert!(
        letters.len() == 2
            && letters
                .iter()
                .any(|letter| letter["text"] == "{oops" && letter["headers"]["origin"] == "ships:0:4")
    );

    let (heard, warnings) = kafka.kelir(&["stream", "listen", "--until-end", &kafka.topic("ships", "")]);
    assert!(
        heard.lines().count() == 6
            && heard.ends_with("{\"delete\":\"b\"}\n")
            && warnings.contains("offset 4"),
        "{heard}"
    );
}

fn ship_schema(more: &[Value]) -> Value {
    let fields = [
        json!({ "name": "position", "type": "string", "geomesa.geom.format": "wkt", "geomesa.geom.default": "true", "srid": "4326" }),
        json!({ "name": "seen", "type": "string", "geomesa.date.format": "iso-datetime" }),
        json!({ "name": "marks", "type": ["null", "string"], "default": null, "geomesa.visibility.field": "true", "geomesa.exclude.field": "true" }),
    ];
    json!({ "type": "record", "name": "Ship", "geomesa.index.dtg": "seen", "fields": ([&fields, more].concat()) })
}

#[test]
fn avro_schemas_evolve_and_an_incompatible_one_is_refused() {
    let kafka = Kafka::start();
    let old = ship_schema(&[
        json!({ "name": "kn", "type": "int" }),
        json!({ "name": "dropped", "type": "string" }),
    ]);
    let new = ship_schema(&[
        json!({ "name": "knots", "type": "double", "aliases": ["kn"] }),
        json!({ "name": "flag", "type": "string", "default": "none" }),
    ]);
    let ship = |id: &str, schema: &Value, minute: u32, marks: Value| {
        let seen = format!("2020-01-01T00:0{minute}:00Z");
        let record = json!({ "position": "POINT(1 2)", "seen": seen, "marks": marks, "kn": minute, "dropped": "x", "knots": 0.5, "flag": "no" });
        json!({ "key": id, "schema": schema, "avro": record })
    };
    let null = Value::Null;
    let written = [
        ship("a", &old, 5, null.clone()),
        ship("hidden", &old, 1, json!("x")),
        ship("b", &new, 2, null.clone()),
        ship("a", &new, 3, null),
    ];
    kafka.client("write", "ships", &written);
    assert_eq!(
        kafka.query(&kafka.topic("ships", "order=event-time"), "SELECT * FROM t ORDER BY id"),
        "id,seen,knots,flag,event_time,position\n\
         a,2020-01-01T00:05:00Z,5,none,2020-01-01T00:05:00Z,POINT(1 2)\n\
         b,2020-01-01T00:02:00Z,0.5,no,2020-01-01T00:02:00Z,POINT(1 2)\n"
    );

    let schema = |arguments: &[&'static str]| {
        [&["stream", "schema", "--registry", &kafka.registry], arguments].concat()
    };
    kafka.save("bad.avsc", ship_schema(&[json!({ "name": "owner", "type": "string" })]).to_string());
    kafka.save(
        "good.avsc",
        ship_schema(&[json!({ "name": "owner", "type": "string", "default": "" })]).to_string(),
    );
    kafka.refused(&schema(&["create", "ships", "--file", "bad.avsc"]), "incompatible");
    kafka.kelir(&schema(&["create", "ships", "--file", "good.avsc"]));
    assert!(kafka.kelir(&schema(&["describe", "ships"])).0.contains("owner                Text"));
    assert_eq!(kafka.kelir(&schema(&["list"])).0, "ships\n");
    kafka.kelir(&schema(&["remove", "ships"]));
    kafka.refused(&schema(&["describe", "ships"]), "no schema for the topic ships");
}

#[test]
fn another_client_reads_what_is_produced() {
    let kafka = Kafka::start();
    kafka.save(
        "t.csv",
        "ship,at,tons,label,lon,lat\nb,2020-01-01T00:00:02Z,,a|b,3,4\na,2020-01-01T00:00:01.5Z,7,,1,2\n",
    );
    let produce = |topic: &str, options: &str| {
        let roles = ["--id", "ship", "--time", "at", "--visibility", "label", "--speed", "10"];
        kafka.kelir(
            &[&["stream", "produce", "t.csv", "--to", &kafka.topic(topic, options)], &roles[..]].concat(),
        );
        let mut read = kafka.client("read", topic, &[]);
        read.sort_by_key(|message| message["key"].to_string());
        read
    };
    let plain: Vec<Value> = produce("plain", "")
        .iter()
        .map(|message| serde_json::from_str(message["text"].as_str().unwrap()).unwrap())
        .collect();
    assert_eq!(
        (&plain[0]["geometry"]["coordinates"], &plain[0]["properties"]["tons"]),
        (&json!([1, 2]), &json!(7))
    );
    assert_eq!((&plain[1]["id"], &plain[1]["visibility"]), (&json!("b"), &json!("a|b")));

    let avro = produce("avro", "encoding=avro");
    assert_eq!(avro[0]["avro"]["geom"], "0101000000000000000000f03f0000000000000040");
    assert_eq!(
        (&avro[0]["avro"]["at"], &avro[1]["avro"]["visibility"]),
        (&json!("2020-01-01 00:00:01.500000+00:00"), &json!("a|b"))
    );
    let sql = "SELECT id, tons, event_time, geom FROM t ORDER BY id";
    assert_eq!(
        kafka.query(&kafka.topic("avro", "auths=b"), sql),
        kafka.query(&kafka.topic("plain", "auths=b"), sql)
    );

    kafka.save("more.csv", "owner,lon,lat\nme,1,2\n");
    kafka.refused(
        &["stream", "produce", "more.csv", "--to", &kafka.topic("avro", "encoding=avro")],
        "no field for owner",
    );
}

#[test]
fn faults_of_a_topic_are_clear_and_show_no_password() {
    let kafka = Kafka::start();
    let listen = |options: &str, cause: &str| {
        kafka.refused(&["stream", "listen", "--until-end", &kafka.topic("t", options)], cause)
    };
    listen("expiry=1m", "did you mean expire?");
    listen("sasl.passwort=hunter2", "the setting sasl.passwort is refused");
    listen("sasl.password=a&hunter2", "write & in a password as %26");
    let address = kafka.topic("t", "").replace("registry", "sasl.password=hunter2&registry");
    for option in ["--table", "--output"] {
        let (status, _, error) = kelir(kafka.folder.path(), &["query", option, &address, "SELECT 1"]);
        assert!(status == 2 && !error.contains("hunter2"), "{error}");
    }
    // The mock speaks no TLS, so this shows that the settings reach librdkafka.
    listen(
        "security.protocol=sasl_ssl&sasl.mechanism=SCRAM-SHA-256&sasl.username=u&sasl.password=hunter2",
        "cannot reach a broker",
    );
    kafka.brokers.broker_down(1).unwrap();
    listen("", "cannot reach a broker");
}

struct Process(Child);

impl Drop for Process {
    fn drop(&mut self) {
        self.0.kill().and_then(|()| self.0.wait()).unwrap();
    }
}

fn report(id: &str, x: f64, second: u32) -> Value {
    let time = format!("2020-01-01T00:{:02}:{:02}Z", second / 60, second % 60);
    feature(id, x, json!({ "properties": { "at": time } }))
}

#[test]
fn a_deletion_does_not_age_a_layer_whose_events_lag_the_clock() {
    let kafka = Kafka::start();
    kafka.client("write", "ships", &[report("a", 1.0, 1), json!({ "key": "other" }), report("b", 1.0, 2)]);
    let layer = kafka.topic("ships", "time=at&order=event-time&expire=1h");
    assert_eq!(kafka.query(&layer, "SELECT id FROM t ORDER BY id"), "id\na\nb\n");
}

#[test]
fn a_field_that_becomes_the_label_hides_older_records() {
    let kafka = Kafka::start();
    let new = ship_schema(&[]);
    let mut old = ship_schema(&[]);
    old["fields"][2]["geomesa.visibility.field"] = json!("false");
    let ship = |id: &str, schema: &Value, marks: Value| {
        let record = json!({ "position": "POINT(1 2)", "seen": "2020-01-01T00:00:00Z", "marks": marks });
        json!({ "key": id, "schema": schema, "avro": record })
    };
    kafka.client("write", "ships", &[ship("old", &old, json!("secret")), ship("new", &new, Value::Null)]);
    let ids = |options| kafka.query(&kafka.topic("ships", options), "SELECT id FROM t ORDER BY id");
    assert_eq!([ids(""), ids("auths=secret")], ["id\nnew\n", "id\nnew\nold\n"]);
}

#[test]
fn a_listener_that_panics_fails_the_queries_of_its_layer() {
    use kelir::Wait;

    let kafka = Kafka::start();
    kafka.brokers.create_topic("ships", 1, 1).unwrap();
    let context = kelir::context();
    let topic: kelir::stream::Topic = kafka.topic("ships", "").parse().unwrap();
    let layer = topic.layer(&context).wait().unwrap();
    layer.on_change(|_| panic!("no changes"));
    let frame = layer.frame(&context, "ships").unwrap();
    kafka.client("write", "ships", &[report("a", 1.0, 1)]);
    wait_for("the error", || {
        frame.count().wait().is_err_and(|error| error.to_string().contains("panicked: no changes"))
    });
}

#[test]
fn a_layer_stops_when_its_context_is_dropped() {
    use kelir::Wait;

    let kafka = Kafka::start();
    kafka.brokers.create_topic("ships", 1, 1).unwrap();
    let context = kelir::context();
    let topic: kelir::stream::Topic = kafka.topic("ships", "").parse().unwrap();
    let layer = topic.layer(&context).wait().unwrap();
    let token = std::sync::Arc::new(());
    let held = token.clone();
    layer.on_change(move |_| drop(held.clone()));
    context.register("ships", layer.frame(&context, "ships").unwrap());
    drop((layer, context));
    wait_for("the layer to be dropped", || std::sync::Arc::strong_count(&token) == 1);
}
