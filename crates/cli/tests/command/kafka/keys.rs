//! Keys that are not text.

use serde_json::{Value, json};

use super::{Kafka, feature, report};

fn keyed(key: Value, mut message: Value) -> Value {
    message["key"] = key;
    message
}

fn point(key: Value) -> Value {
    keyed(key, feature("", 1.0, json!({ "id": "the value's own" })))
}

fn tombstone(key: Value) -> Value {
    json!({ "key": key })
}

impl Kafka {
    fn ids(&self, topic: &str, options: &str) -> Vec<String> {
        let table = format!("t={}", self.topic(topic, options));
        let (rows, warnings) =
            self.kelir(&["query", "--format", "json", "-t", &table, "SELECT id FROM t ORDER BY id"]);
        assert_eq!(warnings, "");
        let rows: Vec<Value> = serde_json::from_str(&rows).unwrap();
        rows.iter().map(|row| row["id"].as_str().unwrap().to_owned()).collect()
    }
}

#[test]
fn integer_keys_are_all_read_and_their_tombstones_delete() {
    let kafka = Kafka::start();
    for format in ["int", "long"] {
        let points = (-2..300).map(|number: i32| point(json!({ format: number })));
        let tombstones = [-1, 7, 200].map(|number| tombstone(json!({ format: number })));
        kafka.client("write", format, &Vec::from_iter(points.chain(tombstones)));
        assert_eq!(kafka.ids(format, "").len(), 299);

        let left = (-2..300).filter(|number| ![-1, 7, 200].contains(number));
        let mut expected: Vec<_> = left.map(|number: i32| number.to_string()).collect();
        expected.sort();
        assert_eq!(kafka.ids(format, &format!("key={format}")), expected);
    }
}

#[test]
fn different_keys_never_share_an_id() {
    let kafka = Kafka::start();
    let uuid = "123e4567-e89b-12d3-a456-426614174000";
    let keys = [
        json!("42"),
        json!({ "int": 42 }),
        json!({ "long": 42 }),
        json!({ "hex": "ff" }),
        json!({ "hex": "fe" }),
        json!(r"\xff"),
        json!(uuid),
        json!({ "hex": uuid.replace('-', "") }),
    ];
    kafka.client("write", "ships", &keys.map(point));
    kafka.client("write", "ships", &[tombstone(json!({ "hex": "fe" }))]);
    let expected = [
        uuid,
        "42",
        r"\x000000000000002a",
        r"\x0000002a",
        r"\x123e4567e89b12d3a456426614174000",
        r"\x5c786666",
        r"\xff",
    ];
    assert_eq!(kafka.ids("ships", ""), expected);
    assert_eq!(kafka.ids("ships", "key=int").len(), expected.len());
}

#[test]
fn avro_keys_give_their_values() {
    let kafka = Kafka::start();
    let fields = json!([{ "name": "mmsi", "type": "long" }, { "name": "flag", "type": "string" }]);
    let record = json!({ "type": "record", "name": "Key", "fields": fields });
    let ship = |mmsi: i64| json!({ "mmsi": mmsi, "flag": "IS" });
    let cases = [
        ("strings", json!("string"), [json!("Esja"), json!("Katla")], "Esja"),
        ("longs", json!("long"), [json!(100), json!(200)], "100"),
        ("records", record, [ship(100), ship(200)], r#"{"flag":"IS","mmsi":100}"#),
    ];
    for (topic, schema, values, expected) in cases {
        let [kept, deleted] = values.map(|value| json!({ "schema": schema, "avro": value }));
        kafka.client("write", topic, &[point(kept), point(deleted.clone()), tombstone(deleted)]);
        assert_eq!(kafka.ids(topic, ""), [expected]);
    }
    kafka.client("write", "strings", &[point(json!("Esja"))]);
    assert_eq!(kafka.ids("strings", ""), ["Esja", r"\x45736a61"]);
}

#[test]
fn a_tombstone_deletes_what_its_key_wrote_when_ids_come_from_a_property() {
    let kafka = Kafka::start();
    let named =
        |key: Value, name: &str| keyed(key, feature("", 1.0, json!({ "properties": { "name": name } })));
    let messages = [
        named(json!({ "int": 200 }), "deleted"),
        named(json!("first"), "taken over"),
        named(json!("second"), "taken over"),
        named(json!("third"), "fourth"),
        tombstone(json!({ "int": 200 })),
        tombstone(json!("first")),
        tombstone(json!("fourth")),
    ];
    kafka.client("write", "ships", &messages);
    assert_eq!(kafka.ids("ships", "id=name"), ["fourth", "taken over"]);
    let (heard, _) = kafka.kelir(&["stream", "listen", "--until-end", &kafka.topic("ships", "id=name")]);
    assert!(heard.contains(r#"{"delete":"deleted"}"#), "{heard}");
}

#[test]
fn a_worker_reads_integer_keys() {
    let kafka = Kafka::start();
    let reports = [200, 201].map(|number| keyed(json!({ "int": number }), report("", 1.0, 1)));
    kafka.client("write", "ships", &reports);
    let (_, pairs, told) = kafka.work(&["proximity", "--within", "9m", "--window", "2m"]);
    assert!(pairs.contains(r"\x000000c8") && pairs.contains(r"\x000000c9"), "{pairs}{told}");
}
