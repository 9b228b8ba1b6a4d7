//! The workers of a context, which its queries share.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use futures::future::join_all;
use kelir::PlatformId;
use kelir::geo::Point;
use kelir::prelude::*;

use super::{abandon, in_time, wait_for};
use crate::support::{Database, events, lattice, placements, query};

/// Drops a query over the tables `a` and `b` once it has stopped reading `a`, and so is deep in its work.
async fn assert_stops(sql: &str, platform: PlatformId, threads: usize) {
    let context = kelir::context().with_threads(threads).unwrap().with_platform(platform);
    let workers = context.workers().clone();
    let calls = Arc::new(AtomicUsize::new(0));
    let points = |name: &str| {
        context.geometries(name, (0..200_000).map(|i: u32| Point::new(f64::from(i), 0.0)), None).unwrap()
    };
    let counter = calls.clone();
    let counting = move |_: i64| counter.fetch_add(1, Relaxed) < usize::MAX;
    context.register("a", points("a").filter_with([col("id")], counting).unwrap());
    context.register("b", points("b"));

    let mut before = 0;
    let is_busy = async || {
        let now = calls.load(Relaxed);
        std::mem::replace(&mut before, now) == now && now > 0
    };
    abandon(query(&context, sql), wait_for(sql, is_busy)).await;
    drop(context);
    // The closure, and with it the counter, is dropped when the last worker has let go.
    wait_for(&format!("the end of {sql}"), async || Arc::strong_count(&calls) == 1).await;
    in_time(&format!("a worker after {sql}"), workers.run(|| Ok(()))).await.unwrap();
}

#[tokio::test(flavor = "multi_thread")]
async fn a_dropped_query_frees_the_workers_from_each_long_operator() {
    for sql in [
        "SELECT sum(a.id * b.id % 7) FROM a JOIN b ON ST_DWithin(a.geom, b.geom, 1e9)",
        "SELECT sum(a.id * b.id % 7) FROM a JOIN b ON a.id % 2 = b.id % 2",
        "SELECT sum(a.id * b.id % 7) FROM a, b",
        "SELECT max(c) FROM (SELECT ST_ClusterDBSCAN(ST_Expand(geom, 0.1), 1e9, 5) OVER () AS c FROM a)",
    ] {
        for (platform, threads) in [(Local::ID, 1), (DataFusion::ID, 2)] {
            assert_stops(sql, platform, threads).await;
        }
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn thirty_two_queries_at_once_each_get_their_own_rows() {
    let database = Database::new(&events(5000)).await;
    let context = database.context().await;
    lattice(&context, "file", 5000).await;
    let sql = |file: &str, table: &str, i: usize| {
        format!(
            "SELECT e.id % 5, count(*), sum(e.id) FROM {file} f JOIN {table} e ON ST_DWithin(f.geom, e.geom, 1)
             WHERE f.id % 32 = {i} GROUP BY 1 ORDER BY 1"
        )
    };
    let placements = placements(&context);
    let all = Vec::from_iter((0..32).map(|i| sql("file", "pg.events", i)));
    let running = all.iter().zip(placements.iter().cycle()).map(|(sql, (_, context))| query(context, sql));
    for (i, found) in in_time("all answers", join_all(running)).await.into_iter().enumerate() {
        assert_eq!(found.unwrap(), database.answer(&sql("events", "events", i)).await, "{}", all[i]);
    }
}
