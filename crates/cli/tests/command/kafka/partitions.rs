//! Partitions that are added while a topic is read.
//!
//! The mock cluster cannot add one. So the topic `ships` has two from the start, and a proxy leaves the second
//! out of the metadata until it is "added". A client learns of a real new partition in just that way.

use std::io::{self, Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use kelir::Wait;
use kelir::stream::Topic;
use rdkafka::types::RDKafkaApiKey;
use serde_json::{Value, json};

use super::{Kafka, Process, QUICK, report};
use crate::{KELIR, command, wait_for};

/// In version 4 of a Metadata response: the topic's name, that it is not internal, and its count of partitions.
const TWO_PARTITIONS: &[u8] = b"\0\x05ships\0\0\0\0\x02";

/// An error code, an index, a leader, and two lists of one broker.
const PARTITION_BYTES: usize = 2 + 4 + 4 + 8 + 8;

#[derive(Clone)]
struct Proxy {
    port: u16,
    broker_port: u16,
    is_added: Arc<AtomicBool>,
}

fn find(bytes: &[u8], part: &[u8]) -> Option<usize> {
    bytes.windows(part.len()).position(|window| window == part)
}

fn address(port: u16) -> Vec<u8> {
    [&b"127.0.0.1"[..], &u32::from(port).to_be_bytes()[..]].concat()
}

impl Proxy {
    /// Serves until the tests end.
    fn start(kafka: &Kafka) -> Self {
        kafka.brokers.create_topic("ships", 2, 1).unwrap();
        // Later versions name topics by ids, and have a layout of variable length.
        kafka.brokers.apiversion(RDKafkaApiKey::Metadata, Some(0), Some(4)).unwrap();
        kafka.brokers.apiversion(RDKafkaApiKey::Fetch, Some(0), Some(11)).unwrap();
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let proxy = Self {
            port: listener.local_addr().unwrap().port(),
            broker_port: kafka.brokers.bootstrap_servers().rsplit_once(':').unwrap().1.parse().unwrap(),
            is_added: Arc::default(),
        };
        let serving = proxy.clone();
        std::thread::spawn(move || {
            for client in listener.incoming().flatten() {
                let proxy = serving.clone();
                std::thread::spawn(move || proxy.serve(client));
            }
        });
        proxy
    }

    fn serve(&self, mut client: TcpStream) -> io::Result<()> {
        let mut broker = TcpStream::connect(("127.0.0.1", self.broker_port))?;
        let mut from_client = client.try_clone()?;
        let mut to_broker = broker.try_clone()?;
        std::thread::spawn(move || {
            _ = io::copy(&mut from_client, &mut to_broker);
            to_broker.shutdown(Shutdown::Both)
        });
        loop {
            let mut length = [0; 4];
            broker.read_exact(&mut length)?;
            let mut response = vec![0; u32::from_be_bytes(length) as usize];
            broker.read_exact(&mut response)?;
            self.rewrite(&mut response);
            client.write_all(&[&(response.len() as u32).to_be_bytes()[..], &response[..]].concat())?;
        }
    }

    fn rewrite(&self, response: &mut Vec<u8>) {
        // Clients connect to the address that the broker gives.
        let own = address(self.port);
        if let Some(at) = find(response, &address(self.broker_port)) {
            response[at..at + own.len()].copy_from_slice(&own);
        }
        if !self.is_added.load(SeqCst)
            && let Some(at) = find(response, TWO_PARTITIONS)
        {
            let first = at + TWO_PARTITIONS.len();
            response[first - 1] = 1;
            response.drain(first + PARTITION_BYTES..first + 2 * PARTITION_BYTES);
        }
    }

    fn topic(&self, options: &str) -> String {
        format!("kafka://127.0.0.1:{}/ships?{options}", self.port)
    }

    fn add_partition(&self) {
        self.is_added.store(true, SeqCst);
    }
}

fn in_partition(partition: i32, mut message: Value) -> Value {
    message["partition"] = json!(partition);
    message
}

#[test]
fn a_layer_reads_a_new_partition_from_its_beginning() {
    let kafka = Kafka::start();
    let proxy = Proxy::start(&kafka);
    kafka.client("write", "ships", &[report("old", 1.0, 1), in_partition(1, report("early", 1.0, 2))]);
    let layer = |options: &str| {
        let topic: Topic = proxy.topic(options).parse().unwrap();
        topic.layer(&kelir::context()).wait().unwrap()
    };
    let whole = layer("from=beginning");
    let from_end = layer("from=end");
    assert_eq!([whole.count(), from_end.count()], [1, 0]);

    proxy.add_partition();
    kafka.client("write", "ships", &[in_partition(1, report("later", 1.0, 3))]);
    wait_for("the new partition", || whole.get("later").is_some() && from_end.get("later").is_some());
    assert_eq!([whole.count(), from_end.count()], [3, 2]);
}

#[test]
fn a_worker_reads_a_new_partition_and_none_of_it_is_late() {
    let kafka = Kafka::start();
    let proxy = Proxy::start(&kafka);
    kafka.save("zones.csv", "name,wkt\nz,\"POLYGON((0 0,2 0,2 2,0 2,0 0))\"\n");
    let messages = [
        report("a", 1.0, 10),
        report("far", 9.0, 200),
        in_partition(1, report("b", 1.0, 210)),
        in_partition(1, report("farther", 9.0, 1000)),
    ];
    kafka.client("write", "ships", &messages);
    let mut worker = command(KELIR, kafka.folder.path());
    worker.args(["stream", "geofence", "--zones", "zones.csv", "--time", "at", "--to", "events.csv"]);
    let _worker = Process(worker.arg("--from").arg(proxy.topic(QUICK)).spawn().unwrap());
    let events = || std::fs::read_to_string(kafka.folder.path().join("events.csv")).unwrap_or_default();
    wait_for("the first event", || events().contains("0:0/enter/z"));
    assert!(!events().contains("1:0/enter/z"));

    // The old partition runs far ahead of b before the group has shared out the new one.
    proxy.add_partition();
    kafka.client("write", "ships", &[report("far", 9.0, 1000)]);
    wait_for("the event in the new partition", || events().contains("1:0/enter/z"));
}

#[test]
fn a_key_that_has_moved_keeps_its_order() {
    let kafka = Kafka::start();
    kafka.brokers.create_topic("ships", 2, 1).unwrap();
    // One of each moves either way, so no order of reading the partitions is right by chance.
    let [before, after] = [0, 1].map(|round: i32| {
        let mut messages = Vec::new();
        for number in 0..2 {
            let partition = (number + round) % 2;
            let gone = format!("gone{number}");
            let last = if round == 0 { report(&gone, 1.0, 1) } else { json!({ "key": gone }) };
            messages.push(in_partition(partition, last));
            messages.push(in_partition(partition, report(&format!("kept{number}"), f64::from(round), 1)));
        }
        messages
    });
    kafka.client("write", "ships", &before);
    kafka.client("write", "ships", &after);
    assert_eq!(
        kafka.query(&kafka.topic("ships", ""), "SELECT id, geom FROM t ORDER BY id"),
        "id,geom\nkept0,POINT(1 1)\nkept1,POINT(1 1)\n"
    );
}
