//! Under a tight memory limit, each operator spills and gives the rows that it gives without one.

use std::collections::{BTreeMap, BTreeSet};

use kelir::prelude::*;
use kelir::{Explanation, PlatformId};
use rand::rngs::StdRng;
use rand::{Rng, SeedableRng};

use crate::support::{assert_fails, lines, only, query, rows_agree};

const LIMIT: usize = 1 << 20;

/// Crowds and strays in longitude and latitude, some across the antimeridian, with NULL and EMPTY.
fn shapes(seed: u64, rows: usize, only_points: bool) -> String {
    let mut random = StdRng::seed_from_u64(seed);
    let row = |id: usize| {
        let (x, y, spread) =
            [(0.0, 0.0, 3.0), (179.0, 10.0, 1.0), (-179.0, 10.0, 1.0), (20.0, 20.0, 25.0)][id % 4];
        let (x, y): (f64, f64) =
            (x + random.random_range(-spread..spread), y + random.random_range(-spread..spread));
        let size = random.random_range(0.0..0.1f64);
        let wkt = match random.random_range(0..if only_points { 200 } else { 300 }) {
            0 => String::new(),
            1 if !only_points => "POINT EMPTY".into(),
            2..5 => format!("POINT({} {})", x.round(), y.round()),
            ..200 => format!("POINT({x} {y})"),
            200..250 => format!("LINESTRING({x} {y},{} {})", x - size, y + size),
            _ => format!("POLYGON(({x} {y},{} {y},{x} {},{x} {y}))", x - size, y + size),
        };
        format!("{id},{},{size},\"{wkt}\"\n", id % 3)
    };
    (0..rows).map(row).fold("id,kind,size,wkt\n".to_owned(), |all, row| all + &row)
}

async fn contexts(tables: &[(&str, String)]) -> (Context, Context) {
    let free = kelir::context();
    for (name, csv) in tables {
        let batches = free.read_bytes("t.csv", csv.clone()).await.unwrap().collect().await.unwrap();
        let small = batches.iter().flat_map(|batch| {
            (0..batch.num_rows())
                .step_by(500)
                .map(|start| batch.slice(start, 500.min(batch.num_rows() - start)))
        });
        free.register(name, free.batches(name, small.collect()).unwrap());
    }
    (free.clone(), free.with_memory_limit(LIMIT).unwrap().with_threads(2).unwrap())
}

fn spilled(plan: &Explanation) -> u64 {
    let counters =
        plan.operators.iter().map(|one| &one.counters).chain(plan.transfers.iter().map(|one| &one.counters));
    counters.filter_map(|counters| counters.get("bytes spilled")).sum()
}

async fn assert_spills_and_agrees((free, tight): &(Context, Context), platform: PlatformId, sql: &str) {
    let expected = lines(&free.sql(sql).await.unwrap()).await;
    let frame = tight.clone().with_platform(platform.clone()).sql(sql).await.unwrap();
    let got = lines(&frame).await;
    assert!(!expected.is_empty(), "{sql} has no rows");
    assert!(got == expected, "{sql} on {platform}: {} rows, not {}", got.len(), expected.len());
    let plan = frame.analyze().await.unwrap();
    assert!(spilled(&plan) > 0 && plan.to_string().contains("spilled"), "{sql} did not spill:\n{plan}");
    assert_eq!(tight.memory().room(), LIMIT / 2, "{sql} has kept memory");
}

fn either(turn: usize) -> PlatformId {
    [Local::ID, DataFusion::ID][turn % 2].clone()
}

#[tokio::test]
async fn each_type_of_join_and_each_condition() {
    let both = contexts(&[("a", shapes(1, 9000, false)), ("b", shapes(2, 7000, false))]).await;
    let near = "ST_DWithin(a.wkt, b.wkt, 0.03)";
    let mut all: Vec<String> = ["JOIN", "LEFT JOIN", "RIGHT JOIN", "FULL JOIN"]
        .map(|join| format!("SELECT a.id, b.id, b.wkt FROM a {join} b ON {near} AND a.id % 5 <> b.id % 5"))
        .into();
    all.extend(
        ["EXISTS", "NOT EXISTS", "kind = 0 OR EXISTS"]
            .map(|test| format!("SELECT id FROM a WHERE {test} (SELECT 1 FROM b WHERE {near})")),
    );
    let conditions = [
        "ST_Intersects(a.wkt, b.wkt)",
        "ST_Equals(a.wkt, b.wkt)",
        "ST_DWithin(a.wkt, b.wkt, a.size + b.size) AND a.kind = b.kind",
        "ST_DWithinSphere(a.wkt, b.wkt, 4000)",
        "ST_Disjoint(a.wkt, b.wkt) AND a.id = b.id",
    ];
    all.extend(conditions.map(|condition| format!("SELECT a.id, b.id FROM a FULL JOIN b ON {condition}")));
    for (turn, sql) in all.iter().enumerate() {
        assert_spills_and_agrees(&both, either(turn), sql).await;
    }
}

#[tokio::test]
async fn nearest_neighbours() {
    let both = contexts(&[("a", shapes(3, 3000, false)), ("b", shapes(4, 9000, false))]).await;
    // Which of equally near rows is taken may differ, but not how far it is.
    let distances = |join: &str, on: &str, function: &str| {
        format!("SELECT a.id, {function}(a.wkt, b.wkt) FROM a {join} b ON ST_KNN(a.wkt, b.wkt, {on}")
    };
    let all = [
        distances("JOIN", "3)", "ST_Distance"),
        distances("LEFT JOIN", "2) AND a.kind = b.kind", "ST_Distance"),
        distances("JOIN", "2, true)", "ST_DistanceSphere"),
        distances("JOIN", "40) WHERE a.id < 300", "ST_Distance"),
    ];
    for (turn, sql) in all.iter().enumerate() {
        assert_spills_and_agrees(&both, either(turn), sql).await;
    }

    let distinct = |seed, rows| {
        shapes(seed, rows, true)
            .lines()
            .filter(|row| row.len() > 60 || row.starts_with("id"))
            .map(|row| format!("{row}\n"))
            .collect()
    };
    let both = contexts(&[("a", distinct(5, 2000)), ("b", distinct(6, 9000))]).await;
    assert_spills_and_agrees(
        &both,
        Local::ID,
        "SELECT a.id, b.id FROM a FULL JOIN b ON ST_KNN(a.wkt, b.wkt, 2)",
    )
    .await;
}

#[tokio::test]
async fn equal_points_and_a_polygon_that_covers_everything() {
    let crowd: String = (10_000..30_000).map(|id| format!("{id},0,0,POINT(1 1)\n")).collect();
    let world = "9000,0,0,\"POLYGON((-180 -90,180 -90,180 90,-180 91,-180 -90))\"\n";
    let both =
        contexts(&[("a", shapes(7, 6000, false) + &crowd), ("b", shapes(8, 9000, false) + world)]).await;
    for (turn, join) in ["JOIN", "LEFT JOIN", "RIGHT JOIN", "FULL JOIN"].into_iter().enumerate() {
        let sql = format!("SELECT a.id, b.id FROM a {join} b ON ST_Intersects(a.wkt, b.wkt)");
        assert_spills_and_agrees(&both, either(turn), &sql).await;
    }
    let sql =
        "SELECT b.id, ST_Distance(a.wkt, b.wkt) FROM b JOIN a ON ST_KNN(b.wkt, a.wkt, 2) WHERE b.id < 400";
    assert_spills_and_agrees(&both, Local::ID, sql).await;
}

/// Two labellings agree if they have the same noise and put the core rows together alike, and each other
/// row is with a core row near it.
#[tokio::test]
async fn dbscan_merges_only_through_core_rows() {
    for (seed, only_points, keys) in [(9, true, ""), (10, false, ""), (11, true, "PARTITION BY kind")] {
        let (free, tight) = contexts(&[("t", shapes(seed, 12_000, only_points))]).await;
        let (eps, same_key) = if keys.is_empty() { (0.1, "") } else { (0.17, "AND a.kind = b.kind") };
        let mut near = BTreeMap::<String, Vec<String>>::new();
        let mut labels = Vec::new();
        let pairs =
            format!("SELECT a.id, b.id FROM t a JOIN t b ON ST_DWithin(a.wkt, b.wkt, {eps}) {same_key}");
        for pair in query(&free, &pairs).await.unwrap() {
            near.entry(pair[0].clone()).or_default().push(pair[1].clone());
        }
        let group = if keys.is_empty() { "0" } else { "kind" };
        let sql = format!("SELECT id, ST_ClusterDBSCAN(wkt, {eps}, 5) OVER ({keys}) * 3 + {group} FROM t");
        let tight = tight.with_platform(either(seed as usize));
        for context in [&free, &tight] {
            let rows = query(context, &sql).await.unwrap();
            assert_eq!(rows.len(), 12_000);
            labels.push(
                rows.into_iter().map(|row| (row[0].clone(), row[1].clone())).collect::<BTreeMap<_, _>>(),
            );
        }
        let is_core = |id: &String| near.get(id).is_some_and(|others| others.len() >= 5);
        let mut paired = BTreeSet::new();
        for (id, label) in &labels[1] {
            assert_eq!(label == "NULL", labels[0][id] == "NULL", "row {id} of seed {seed}");
            if is_core(id) {
                paired.insert((&labels[0][id], label));
            } else if label != "NULL" {
                assert!(
                    near[id].iter().any(|other| is_core(other) && labels[1][other] == *label),
                    "row {id}"
                );
            }
        }
        let (expected, got): (BTreeSet<_>, BTreeSet<_>) = paired.iter().copied().unzip();
        assert!(
            paired.len() > 50 && expected.len() == paired.len() && got.len() == paired.len(),
            "seed {seed}"
        );
        let numbers = |all: &BTreeMap<String, String>| all.values().cloned().collect::<BTreeSet<_>>();
        assert_eq!(numbers(&labels[1]), numbers(&labels[0]), "each group is numbered from 0");
        let plan = tight.sql(&sql).await.unwrap().analyze().await.unwrap();
        assert!(spilled(&plan) > 0 && only(&plan, "Dbscan").counters["tiles"] > 4, "{plan}");
    }
}

#[tokio::test]
async fn a_result_with_two_readers_spills() {
    let both = contexts(&[("t", shapes(12, 20_000, true))]).await;
    let sql = "WITH some AS (SELECT * FROM t LIMIT 19999) SELECT count(wkt), sum(id) FROM (SELECT * FROM some UNION ALL SELECT * FROM some)";
    assert_spills_and_agrees(&both, Local::ID, sql).await;
}

#[tokio::test]
async fn the_optimizer_picks_operators_that_can_spill() {
    let (free, _) = contexts(&[("t", shapes(13, 150_000, true))]).await;
    let tight = free.clone().with_memory_limit(8 << 20).unwrap().with_threads(1).unwrap();
    let all = [
        (
            "Aggregate",
            "SELECT sum(n) FROM (SELECT max(size) AS n, count(*) FROM t GROUP BY id HAVING count(*) = 1 AND id < 5 + max(kind))",
        ),
        ("Join", "SELECT count(*), max(a.size + b.size) FROM t a JOIN t b ON a.id = b.id + 1"),
    ];
    for (name, sql) in all {
        let plan = tight.sql(sql).await.unwrap().explain().await.unwrap();
        let first = plan.operators.iter().find(|operator| operator.name == name).unwrap();
        assert_eq!(
            (&*first.platform, first.algorithm),
            ("datafusion", (name == "Join").then_some("sort and merge"))
        );
        assert!(rows_agree(&query(&tight, sql).await.unwrap(), &query(&free, sql).await.unwrap()), "{sql}");
    }
    let sorted = tight.sql("SELECT id, wkt FROM t ORDER BY size, id").await.unwrap();
    assert!(spilled(&sorted.analyze().await.unwrap()) > 0);
    assert_eq!(
        query(&tight, "SELECT id FROM t ORDER BY size, id").await,
        query(&free, "SELECT id FROM t ORDER BY size, id").await
    );
}

#[tokio::test]
async fn what_cannot_spill_fails_clearly() {
    let crowd = (0..20_000).fold("id,wkt\n".to_owned(), |all, id| all + &format!("{id},POINT(1 1)\n"));
    let (_, tight) = contexts(&[("t", shapes(14, 40_000, true)), ("crowd", crowd)]).await;
    let window = "SELECT wkt, sum(size) OVER () FROM t";
    assert_fails(query(&tight, window).await, &["window function", "memory limit of 1 MB", "raise"]);
    let crowded = "SELECT ST_ClusterDBSCAN(wkt, 1, 2) OVER () FROM crowd";
    assert_fails(query(&tight, crowded).await, &["20000 rows that DBSCAN has to see at once", "raise"]);

    let by_chance = "SELECT count(*) FROM t a FULL JOIN t b ON ST_Equals(a.wkt, b.wkt) AND random() < 0.5";
    assert_fails(query(&tight, by_chance).await, &["random()", "raise the memory limit"]);

    let nowhere = tight.with_spill_folder("/no/such/folder");
    let join = "SELECT count(*) FROM t a JOIN t b ON ST_Equals(a.wkt, b.wkt)";
    assert_fails(query(&nowhere, join).await, &["cannot spill to /no/such/folder", "another spill folder"]);
}
