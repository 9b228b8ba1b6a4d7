//! Planning again when a stored result is far from its estimate.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use kelir::prelude::*;

use crate::support::{Database, events, has_transfer, lattice, only};

#[tokio::test]
async fn far_fewer_rows_move_the_join_to_the_server_and_nothing_runs_twice() {
    let context = Database::new(&events(100_000)).await.context().await;
    lattice(&context, "file", 100_000).await;
    let file = context.table("file").await.unwrap();
    let table = context.table("pg.events").await.unwrap();
    for (kept, replans, platform) in [(10, 1, "postgis"), (30_000, 0, "local")] {
        // Nothing tells how many rows a closure keeps.
        let calls = Arc::new(AtomicUsize::new(0));
        let counter = calls.clone();
        let some = file.clone().filter_with([col("id")], move |id: i64| {
            counter.fetch_add(1, Relaxed) < usize::MAX && id % 100_000 * 7919 % 100_000 < kept
        });
        let pairs = some.unwrap().spatial_join(table.clone(), Predicate::Intersects).unwrap();
        assert_eq!(only(&pairs.explain().await.unwrap(), "SpatialJoin").platform, "local");

        let plan = pairs.analyze().await.unwrap();
        let join = only(&plan, "SpatialJoin");
        assert_eq!(
            (plan.replans, join.platform.as_str(), join.actual_rows),
            (replans, platform, Some(kept as u64)),
            "{plan}"
        );
        assert_eq!(calls.load(Relaxed), 100_000);
        assert_eq!(plan.to_string().contains("Scan the stored result"), replans > 0, "{plan}");
        assert_eq!(pairs.count().await, Ok(kept as u64));
    }
}

#[tokio::test]
async fn far_more_rows_are_not_sent_as_parameters() {
    let context = Database::new(&events(60_000)).await.context().await;
    lattice(&context, "file", 60_000).await;
    let passing = (0..8).try_fold(context.table("file").await.unwrap(), |rows, _| {
        rows.filter_with([col("id")], |id: i64| id >= 0)
    });
    let pairs = passing
        .unwrap()
        .spatial_join(context.table("pg.events").await.unwrap(), Predicate::Intersects)
        .unwrap();
    assert!(has_transfer(&pairs.explain().await.unwrap(), "send as parameters"));

    let plan = pairs.analyze().await.unwrap();
    let join = only(&plan, "SpatialJoin");
    assert_eq!(
        (plan.replans, join.platform.as_str(), join.actual_rows),
        (1, "local", Some(60_000)),
        "{plan}"
    );
}

#[tokio::test]
async fn rows_chosen_by_chance_stay_the_same_for_the_whole_query() {
    let setup =
        format!("{}; CREATE VIEW picked AS SELECT * FROM events ORDER BY random() LIMIT 3", events(40_000));
    let context = Database::new(&setup).await.context().await;
    lattice(&context, "file", 30_000).await;
    for (sql, answer) in [
        (
            "SELECT count(e.id) FROM (SELECT * FROM file ORDER BY random() LIMIT 200) f LEFT JOIN pg.events e ON ST_Intersects(f.geom, e.geom)",
            "200",
        ),
        ("WITH p AS (SELECT * FROM pg.picked) SELECT count(*) FROM p a JOIN p b ON a.id = b.id", "3"),
    ] {
        let join_here =
            context.clone().with_profile(kelir::Profile::default().with_weight("spatial.postgis.pair", 1e6));
        for context in [&context, &join_here] {
            assert_eq!(crate::support::query(context, sql).await.unwrap(), [[answer]], "{sql}");
        }
    }
}
