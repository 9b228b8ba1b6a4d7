//! Continuous queries that run in workers.

use std::collections::BTreeSet;
use std::time::Duration;

use serde_json::json;

use super::{Kafka, Process, QUICK, feature, report};
use crate::{KELIR, command, wait_for};

/// Forty ships that criss-cross the antimeridian, for `minutes` from `first`.
fn tracks(first: u32, minutes: u32) -> String {
    let report = |(second, ship): (u32, u32)| {
        let turn = f64::from(second) / 200.0 + f64::from(ship * ship);
        let x = 0.06 * turn.sin();
        let y = 0.05 * (turn * 0.7).cos();
        format!(
            "{ship},2020-01-01T{:02}:{:02}:{:02}Z,{},{y}\n",
            second / 3600,
            second / 60 % 60,
            second % 60,
            x - 180f64.copysign(x)
        )
    };
    let all = (60 * first..60 * (first + minutes)).flat_map(|second| (0..40).map(move |ship| (second, ship)));
    all.filter(|(second, ship)| (second + ship) % 30 == 0)
        .map(report)
        .fold("ship,at,lon,lat\n".to_owned(), |all, row| all + &row)
}

/// Two workers run `query`. One is killed in the middle of the stream and started again. Their results must be
/// those of the file, each under one key.
fn assert_workers_survive_a_kill(query: &[&str]) {
    let kafka = Kafka::start();
    kafka.save("zones.csv", "name,wkt\nwest,\"POLYGON((179 0,180 0,180 1,179 1,179 0))\"\neast,\"POLYGON((-180 -1,-179 -1,-179 1,-180 1,-180 -1))\"\n");
    let roles = ["--id", "ship", "--time", "at"];
    // Each result as its key and its values.
    let results = |csv: &str| -> Vec<(String, String)> {
        let whole = csv.split_inclusive('\n').skip(1).filter(|line| line.ends_with('\n'));
        whole
            .filter_map(|line| line.split_once(','))
            .map(|(key, rest)| (key.to_owned(), rest.to_owned()))
            .collect()
    };
    kafka.save("all.csv", tracks(0, 90));
    let expected = results(
        &kafka.kelir(&[&["stream"], query, &roles, &["--from", "all.csv", "--format", "csv"]].concat()).0,
    );
    let expected: BTreeSet<_> = expected.into_iter().map(|(_, values)| values).collect();
    assert!(expected.len() > 50);

    let source = kafka.topic("ships", QUICK);
    let produce = |csv: String| {
        kafka.save("part.csv", csv);
        kafka.kelir(
            &[&["stream", "produce", "part.csv", "--to", &kafka.topic("ships", "")], &roles[..]].concat(),
        );
    };
    let start = |name: &str| {
        let mut worker = command(KELIR, kafka.folder.path());
        Process(
            worker
                .arg("stream")
                .args(query)
                .args(roles)
                .args(["--from", &source, "--to", name])
                .spawn()
                .unwrap(),
        )
    };
    let given = |names: &[&str]| -> Vec<_> {
        names
            .iter()
            .flat_map(|name| {
                results(&std::fs::read_to_string(kafka.folder.path().join(name)).unwrap_or_default())
            })
            .collect()
    };
    kafka.brokers.create_topic("ships", 3, 1).unwrap();
    let _steady = start("1.csv");
    let victim = start("2.csv");
    let mut minute = 0;
    wait_for("the second worker's results", || {
        if minute < 60 {
            produce(tracks(minute, 2));
            minute += 2;
        }
        minute >= 30 && !given(&["2.csv"]).is_empty()
    });
    produce(tracks(minute, 10));
    drop(victim);
    let _again = start("3.csv");
    produce(tracks(minute + 10, 80 - minute));
    // Each ship is heard of once more, far from all zones and from each other, which closes every window.
    produce((0..40).fold("ship,at,lon,lat\n".to_owned(), |all, ship| {
        all + &format!("last {ship},2020-01-01T03:00:00Z,{ship},50\n")
    }));

    let all = || given(&["1.csv", "2.csv", "3.csv"]).into_iter().collect::<BTreeSet<_>>();
    wait_for("all results", || all().len() >= expected.len());
    assert_eq!(all().into_iter().map(|(_, values)| values).collect::<BTreeSet<_>>(), expected);
    assert_eq!(all().into_iter().map(|(key, _)| key).collect::<BTreeSet<_>>().len(), expected.len());
}

#[test]
fn proximity_survives_a_killed_worker() {
    assert_workers_survive_a_kill(&["proximity", "--within", "500m", "--window", "2m"]);
}

#[test]
fn a_geofence_survives_a_killed_worker() {
    assert_workers_survive_a_kill(&["geofence", "--zones", "zones.csv"]);
}

#[test]
fn windows_survive_a_killed_worker() {
    assert_workers_survive_a_kill(&["windows", "--zones", "zones.csv", "--every", "2m"]);
}

#[test]
fn results_are_a_live_layer_and_late_records_are_counted() {
    let kafka = Kafka::start();
    let at = |id: &str, x: f64, time: &str| {
        feature(id, x, json!({ "properties": { "at": format!("2020-01-01T00:{time}Z") } }))
    };
    let messages = [
        at("a", 1.0, "10:00"),
        at("b", 1.001, "09:30"),
        at("late", 1.0, "08:59"),
        feature("timeless", 1.0, json!({})),
    ];
    kafka.client("write", "ships", &messages);
    let source = kafka.topic("ships", QUICK);
    let results = kafka.topic("pairs", "");
    let worker = [
        "stream",
        "proximity",
        "--within",
        "500m",
        "--window",
        "2m",
        "--time",
        "at",
        "--until-quiet",
        "2s",
        "--from",
        &source,
        "--to",
        &results,
    ];
    let (_, counts) = kafka.kelir(&worker);
    assert!(
        counts.contains("it has no at")
            && counts.contains("4 records (1 late, 1 unusable, 0 hidden) gave 1 result"),
        "{counts}"
    );
    assert_eq!(
        kafka.query(&results, "SELECT id, id_a, id_b, round(distance) AS m FROM t"),
        "id,id_a,id_b,m\n0:0+0:1,a,b,111\n"
    );

    // A second run rebuilds the window, and gives only what is new.
    kafka.client("write", "ships", &[at("c", 1.0, "11:45")]);
    assert!(kafka.kelir(&worker).1.contains("1 record (0 late, 0 unusable, 0 hidden) gave 1 result"));
}

#[test]
fn a_geofence_rebuilds_what_came_out_of_order() {
    let kafka = Kafka::start();
    kafka.brokers.create_topic("ships", 1, 1).unwrap();
    kafka.brokers.create_topic("keyed", 1, 1).unwrap();
    let geofence = || kafka.work(&["geofence", "--zones", "zones.csv", "--keyed-topic", "keyed"]).1;
    let first = [report("b", 5.0, 20), report("a", 1.0, 15), report("b", 1.0, 10), report("far", 9.0, 200)];
    kafka.client("write", "ships", &first);
    assert_eq!(geofence().lines().count(), 1 + 3);
    kafka.client("write", "ships", &[report("b", 1.0, 210), report("far", 9.0, 400)]);
    let events = geofence();
    assert!(events.lines().count() == 1 + 1 && events.contains("0:4/enter/z"), "{events}");
}

#[test]
fn results_come_out_whichever_partition_falls_silent_last() {
    let kafka = Kafka::start();
    kafka.brokers.create_topic("ships", 2, 1).unwrap();
    let mut straggler = report("b", 9.0, 2);
    straggler["partition"] = json!(1);
    kafka.client(
        "write",
        "ships",
        &[report("a", 1.0, 10), report("a", 5.0, 100), report("a", 5.0, 1000), straggler],
    );
    let (_, events, _) = kafka.work(&["geofence", "--zones", "zones.csv", "--idle", "500ms"]);
    assert!(events.contains("0:0/enter/z") && events.contains("0:1/leave/z"), "{events}");
}

#[test]
fn workers_of_other_parameters_or_authorizations_share_nothing() {
    let kafka = Kafka::start();
    let secret =
        |at: &str| feature("spy", 1.0, json!({ "visibility": "secret", "properties": { "at": at } }));
    let future = feature("fast clock", 1.0, json!({ "properties": { "at": "2999-01-01T00:00:00Z" } }));
    kafka.client(
        "write",
        "ships",
        &[future, secret("2020-01-01T00:00:00Z"), secret("hunter2"), report("a", 1.0, 1)],
    );
    let near =
        |more: &[&str]| kafka.work(&[&["proximity", "--within", "9m", "--window", "2m"], more].concat());
    let (_, pairs, told) = near(&["--auths", "secret", "--group", "g"]);
    assert!(pairs.contains("spy") && told.contains("over an hour after it was sent"), "{pairs}{told}");
    let (status, pairs, told) = near(&["--group", "g"]);
    assert!(status == 1 && !pairs.contains("spy") && told.contains("a group of its own"), "{told}");
    let (_, pairs, told) = near(&[]);
    assert!(
        told.contains("(0 late, 1 unusable, 2 hidden) gave 0") && !told.contains("hunter2"),
        "{pairs}{told}"
    );
}

#[tokio::test(flavor = "multi_thread")]
async fn a_worker_filters_a_stream_with_the_builder() {
    use kelir::prelude::{col, lit};
    use kelir::stream::{Continuous, Topic, Worker};

    let kafka = Kafka::start();
    let ship = |id: &str, knots: u32| feature(id, 1.0, json!({ "properties": { "knots": knots } }));
    kafka.client("write", "ships", &[ship("slow", 3), ship("fast", 30)]);
    let [source, results] = ["ships", "speeding"].map(|name| kafka.topic(name, QUICK));
    let speeding = Continuous::transform(|stream| stream.filter(col("knots").gt(lit(20))));
    let worker = Worker::new(speeding, source.parse().unwrap()).until_quiet_for(Duration::from_secs(2));
    let sink = results.parse::<Topic>().unwrap().sink().await.unwrap();
    worker.run(&kelir::context(), sink).await.unwrap();
    assert_eq!(kafka.query(&results, "SELECT id, knots FROM t"), "id,knots\nfast,30\n");
}
