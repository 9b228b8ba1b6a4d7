//! Limits that go below a join, and semi joins that become a filter.

use kelir::Explanation;
use kelir::prelude::*;
use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng, rngs::StdRng};

use crate::support::{Database, events, lattice, only, placements, platforms_of, query};

/// Sort keys with ties, NULLs, both zeros and NaN.
const VISITS: &str = "CREATE TABLE visits AS SELECT i::int8 AS id, nullif(i % 300, 7) AS rank, 'n' || i % 400 AS name,
    CASE i % 500 WHEN 0 THEN 'NaN' WHEN 1 THEN '-0' WHEN 2 THEN '0' WHEN 3 THEN NULL ELSE (i % 700)::float8 END AS amount,
    ST_Point(i % 400 + 0.1, i / 400 + 0.3, 4326)::geometry(Point, 4326) AS geom FROM generate_series(1, 2000) i";

const NEAREST: &str =
    "CROSS JOIN LATERAL (SELECT e.id FROM pg.events e ORDER BY e.geom <-> v.geom LIMIT 2) e";

async fn database() -> Database {
    Database::new(&format!("{}; {VISITS}", events(20_000))).await
}

async fn plan(context: &Context, sql: &str) -> Explanation {
    context.sql(sql).await.unwrap().explain().await.unwrap()
}

#[tokio::test]
async fn only_a_join_that_keeps_each_outer_row_is_cut() {
    let context = database().await.context().await.with_platform(PostGis::ID);
    let filtered = NEAREST.replace("ORDER BY", "WHERE e.id > v.id ORDER BY");
    for (join, order, is_cut) in [
        (NEAREST, "ORDER BY v.rank, e.id", true),
        (NEAREST, "ORDER BY v.rank, v.id", true),
        (NEAREST, "ORDER BY e.id, v.rank", false),
        (filtered.as_str(), "ORDER BY v.rank, e.id", false),
    ] {
        let plan =
            plan(&context, &format!("SELECT v.id, e.id FROM pg.visits v {join} {order} LIMIT 5")).await;
        assert_eq!(only(&plan, "NearestJoin").estimated_rows < 200, is_cut, "{plan}");
    }
}

#[tokio::test]
async fn a_cut_keeps_the_rows_of_the_result() {
    let database = database().await;
    let context = database.context().await;
    let joins = [
        NEAREST,
        "LEFT JOIN pg.events e ON ST_DWithin(e.geom, v.geom, 1) AND e.id % 3 = 0",
        "LEFT JOIN pg.events e ON e.id / 3 = v.rank",
        "JOIN pg.events e ON e.id = v.id AND e.id % 50 = 0",
    ];
    let random = &mut StdRng::seed_from_u64(1);
    for _ in 0..30 {
        let join = joins.choose(random).unwrap();
        let key = ["v.rank", "v.amount", "v.name", "v.id % 90"].choose(random).unwrap();
        let direction = ["", "DESC", "NULLS FIRST", "DESC NULLS LAST"].choose(random).unwrap();
        let limit = random.random_range(1..30);
        let offset = random.random_range(0..10);
        let sql = format!(
            "SELECT v.id, e.id FROM pg.visits v {join} ORDER BY {key} {direction}, e.id, v.id LIMIT {limit} OFFSET {offset}"
        );
        let on_server = sql.replace("pg.", "").replace("v.name", "v.name COLLATE \"C\"");
        let expected = database.answer(&on_server).await;
        for (placement, context) in placements(&context) {
            assert_eq!(query(&context, &sql).await.unwrap(), expected, "{placement}: {sql}");
        }
    }
}

#[tokio::test]
async fn a_b_tree_gives_the_order_of_the_leading_key() {
    let context = database().await.context().await;
    let plan = plan(&context, "SELECT id FROM pg.events ORDER BY at DESC, id LIMIT 3").await;
    assert_eq!(only(&plan, "Sort").algorithm, Some("the order of a B-tree"), "{plan}");
}

#[tokio::test]
async fn a_semi_join_on_one_key_becomes_a_filter_of_the_table() {
    let large_table = kelir::Profile::default().with_weight("postgis.scan.row", 0.01);
    let context = database().await.context().await.with_profile(large_table);
    lattice(&context, "few", 3000).await;
    let sql =
        "SELECT id FROM pg.events WHERE id IN (SELECT id FROM few WHERE id % 2 = 0) ORDER BY at LIMIT 2";
    let plan = plan(&context, sql).await;
    assert!(platforms_of(&plan, "Join").is_empty(), "{plan}");
    assert_eq!(query(&context, sql).await.unwrap(), [["0"], ["2"]]);
}
