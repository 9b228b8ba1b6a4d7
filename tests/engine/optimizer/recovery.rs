//! Cancelling a stage that is late, and planning later queries with what earlier ones have shown.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

use futures::TryStreamExt;
use kelir::prelude::*;
use kelir::{Explanation, PostGisOptions, Profile, WriteMode};

use crate::support::{Database, PLATFORMS, assert_fails, lattice, only, query};

/// Two tables whose nested loop has over a billion pairs. Autovacuum would change their statistics.
pub const UNINDEXED: &str = "
    CREATE TABLE a WITH (autovacuum_enabled = false) AS
      SELECT i AS id, ST_Point(i % 500, i / 500, 4326)::geometry(Point, 4326) AS geom FROM generate_series(0, 49999) i;
    CREATE TABLE b WITH (autovacuum_enabled = false) AS SELECT * FROM a WHERE id % 2 = 0;
    CREATE TABLE log (n int8)";

pub const PAIRS: &str = "SELECT count(*) FROM pg.a JOIN pg.b ON ST_Intersects(a.geom, b.geom)";

/// It has 25,000 groups, and nothing tells how many values the key has.
const HALVES: &str = "SELECT id / 2 AS half, count(*) FROM pg.a GROUP BY 1";

/// A context that takes a nested loop on the server to be free.
pub fn misled(postgis: PostGis) -> Context {
    let profile = Profile::default()
        .with_weight("spatial.postgis.loop.pair", 0.0)
        .with_weight("spatial.postgis.pair", 0.0)
        .with_weight("postgis.fetch.row", 2e-3);
    kelir::context().with_plugin(postgis).with_profile(profile)
}

/// A cancel request travels by a connection of its own, so it may arrive after the query has ended.
pub async fn assert_idle(database: &Database) {
    let active = "SELECT query FROM pg_stat_activity WHERE datname = current_database() AND state = 'active'
        AND backend_type = 'client backend' AND pid <> pg_backend_pid()";
    for _ in 0..100 {
        if database.answer(active).await.is_empty() {
            return;
        }
        tokio::time::sleep(Duration::from_millis(100)).await;
    }
    panic!("still running: {:?}", database.answer(active).await);
}

async fn explain(context: &Context, sql: &str) -> Explanation {
    context.sql(sql).await.unwrap().explain().await.unwrap()
}

async fn expected_groups(context: &Context, sql: &str) -> u64 {
    only(&explain(context, sql).await, "Aggregate").estimated_rows
}

#[tokio::test]
async fn a_late_join_is_cancelled_and_then_avoided_until_a_write() {
    let database = Database::new(UNINDEXED).await;
    let context = misled(PostGis::connect(&database.url).await.unwrap());
    assert_eq!(only(&explain(&context, PAIRS).await, "SpatialJoin").algorithm, Some("nested loop"));

    assert_eq!(query(&context, PAIRS).await.unwrap(), [["25000"]]);
    assert_idle(&database).await;

    let plan = explain(&context, PAIRS).await;
    assert_ne!(only(&plan, "SpatialJoin").platform, "postgis", "{plan}");
    assert!(plan.to_string().contains("An earlier run cancelled a stage on postgis"), "{plan}");
    assert!(explain(&context, &format!("{PAIRS} WHERE a.id < 5")).await.cancelled.is_empty());

    context.script("INSERT INTO pg.log VALUES (1)").await.unwrap();
    assert_eq!(only(&explain(&context, PAIRS).await, "SpatialJoin").platform, "postgis");
}

#[tokio::test]
async fn the_next_plan_reuses_what_was_stored_and_analyze_tells() {
    let database = Database::new(UNINDEXED).await;
    let context = misled(PostGis::connect(&database.url).await.unwrap());
    lattice(&context, "file", 30_000).await;
    let calls = Arc::new(AtomicUsize::new(0));
    let counter = calls.clone();
    let even = context.table("file").await.unwrap().filter_with([col("id")], move |id: i64| {
        counter.fetch_add(1, Relaxed);
        id % 2 == 0
    });
    context.register("even", even.unwrap());

    let sql = "SELECT count(*) FROM even JOIN pg.a ON ST_Intersects(even.geom, a.geom)";
    let plan = context.sql(sql).await.unwrap().analyze().await.unwrap();
    let join = only(&plan, "SpatialJoin");
    assert_ne!(join.platform, "postgis", "{plan}");
    assert_eq!((join.actual_rows, plan.replans), (Some(15_000), 0), "{plan}");
    assert_eq!(plan.cancelled[0].suspects, ["SpatialJoin"]);
    assert!(plan.to_string().contains("Cancelled a stage on postgis"), "{plan}");
    assert_eq!(calls.load(Relaxed), 30_000);
    assert_idle(&database).await;
}

#[tokio::test]
async fn nothing_is_cancelled_under_a_pin_or_in_a_transaction() {
    let database = Database::new(UNINDEXED).await;
    let options = PostGisOptions::default().with_statement_timeout(Duration::from_secs(4));
    let context = misled(PostGis::connect_with(&database.url, options).await.unwrap());

    let preferring = context.clone().with_platform(PostGis::ID);
    assert_fails(query(&preferring, PAIRS).await, &["statement timeout"]);

    let left = context.table("pg.a").await.unwrap();
    let pairs = left.spatial_join(context.table("pg.b").await.unwrap(), Predicate::Intersects).unwrap();
    assert_fails(pairs.on(PostGis::ID).unwrap().count().await, &["statement timeout"]);

    let script = format!("BEGIN; INSERT INTO pg.log VALUES (1); CREATE TEMP TABLE n AS {PAIRS}; COMMIT");
    assert_fails(context.script(&script).await, &["statement timeout"]);
}

#[tokio::test]
async fn a_fetched_count_is_remembered_until_its_table_changes() {
    let database = Database::new(UNINDEXED).await;
    let postgis = PostGis::connect(&database.url).await.unwrap();
    let context = kelir::context().with_plugin(postgis.clone()).with_platform(PostGis::ID);
    let guess = expected_groups(&context, HALVES).await;
    assert!(guess < 1000, "{guess}");

    query(&context, HALVES).await.unwrap();
    assert_eq!(expected_groups(&context, HALVES).await, 25_000);
    assert_eq!(expected_groups(&context, &HALVES.replace("/ 2", "/ 3")).await, guess);
    assert_eq!(expected_groups(&database.context().await, HALVES).await, guess);

    let row = context.sql("SELECT 1::bigint AS n").await.unwrap();
    postgis.write(&row, "log", WriteMode::Append).await.unwrap();
    assert_eq!(expected_groups(&context, HALVES).await, guess);

    query(&context, HALVES).await.unwrap();
    database.answer("DELETE FROM a WHERE id >= 10000; ANALYZE a").await;
    assert!(expected_groups(&context, HALVES).await < 1000);
}

#[tokio::test]
async fn rows_that_are_cut_short_are_no_count() {
    let database = Database::new(UNINDEXED).await;
    for platform in PLATFORMS {
        let context = database.context().await.with_platform(platform.clone());
        // A platform may have computed all groups, though few are read.
        let allowed = [expected_groups(&context, HALVES).await, 25_000];

        let mut groups = context.sql(HALVES).await.unwrap().stream().await.unwrap();
        assert!(groups.try_next().await.unwrap().is_some());
        drop(groups);
        assert!(allowed.contains(&expected_groups(&context, HALVES).await), "{platform}");

        assert_eq!(query(&context, &format!("{HALVES} LIMIT 5000")).await.unwrap().len(), 5000);
        assert!(allowed.contains(&expected_groups(&context, HALVES).await), "{platform}");

        query(&context, HALVES).await.unwrap();
        assert_eq!(expected_groups(&context, HALVES).await, 25_000, "{platform}");
    }
}
