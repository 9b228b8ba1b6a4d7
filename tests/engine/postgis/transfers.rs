//! The plans between a file and a table.

use futures::TryStreamExt;
use kelir::Profile;
use kelir::prelude::*;

use crate::support::{Database, events, has_transfer, lattice, lines, only, platforms_of};

fn weights(context: &Context, weights: &[(&str, f64)]) -> Context {
    context.clone().with_profile(
        weights.iter().fold(Profile::default(), |all, (quantity, weight)| all.with_weight(quantity, *weight)),
    )
}

/// Makes any join on the server too dear.
const JOIN_HERE: (&str, f64) = ("spatial.postgis.pair", 1e6);

#[tokio::test]
async fn a_covering_thins_the_table_and_loses_no_pair() {
    let context = Database::new(&events(60_000)).await.context().await;
    let visits: String = (0..900)
        .map(|i| {
            format!(
                "{i},{},{},{},2026-01-01T{:02}:00:00.000000001\n",
                i % 3,
                7 + i % 30 + i / 450 * 400,
                3 + i / 30,
                i % 4
            )
        })
        .collect();
    let visits = format!("id,reach,x,y,at\n{visits}900,,,,\n");
    context.register("v", context.read_bytes("v.csv", visits).await.unwrap());
    let near = "ST_DWithin(v.geom, e.geom, 1)";
    for (from, is_thinned) in [
        (format!("v JOIN pg.events e ON {near}"), true),
        (format!("v LEFT JOIN (SELECT * FROM pg.events WHERE id % 2 = 0) e ON {near}"), true),
        ("v JOIN pg.events e ON ST_DWithin(v.geom, e.geom, v.reach)".into(), true),
        ("v JOIN pg.events e ON ST_Intersects(ST_Expand(v.geom, 1), e.geom)".into(), true),
        (format!("v WHERE NOT EXISTS (SELECT 1 FROM pg.events e WHERE {near} AND e.id % 9 = 0)"), true),
        (format!("pg.events e WHERE EXISTS (SELECT 1 FROM v WHERE {near})"), true),
        (format!("(SELECT * FROM v WHERE id < 0 OR id = 900) v JOIN pg.events e ON {near}"), true),
        ("v JOIN pg.events e ON ST_Equals(v.geom, e.geom) AND e.at BETWEEN v.at - INTERVAL '9 minutes' AND v.at + INTERVAL '9 minutes' WHERE v.id % 4 = 1".into(), true),
        (format!("v RIGHT JOIN pg.events e ON {near}"), false),
        (format!("pg.events e WHERE NOT EXISTS (SELECT 1 FROM v WHERE {near})"), false),
        ("v JOIN pg.events e ON ST_KNN(v.geom, e.geom, 2)".into(), false),
    ] {
        let sql = format!("SELECT count(*) FROM {from}");
        let frame = weights(&context, &[JOIN_HERE]).sql(&sql).await.unwrap();
        let plan = frame.analyze().await.unwrap();
        let received: u64 = plan.transfers.iter().filter_map(|transfer| transfer.counters.get("bytes received")).sum();
        assert_eq!(received < 400_000, is_thinned, "{sql}\n{plan}");
        assert_eq!(lines(&frame).await, lines(&context.clone().with_platform(Local::ID).sql(&sql).await.unwrap()).await, "{sql}");
    }
}

#[tokio::test]
async fn a_parallel_fetch_sees_one_moment() {
    let database = Database::new("CREATE TABLE t WITH (fillfactor = 100) AS SELECT i::int8 AS id, 0 AS version FROM generate_series(1, 60000) i").await;
    let context = weights(
        &database.context().await.with_threads(3).unwrap(),
        &[("postgis.connect", 0.0), ("postgis.round_trip", 0.0)],
    )
    .with_platform(Local::ID);
    let frame = context
        .sql("SELECT count(*), count(DISTINCT id), max(version) - min(version) FROM pg.t")
        .await
        .unwrap();
    let plan = frame.analyze().await.unwrap();
    let statements = plan.transfers.iter().flat_map(|transfer| &transfer.statements);
    assert!(has_transfer(&plan, "fetch in parallel") && statements.count() == 3, "{plan}");

    // Each update moves all rows to other pages, so stretches read at two moments would not add up.
    let updating = async {
        for _ in 0..6 {
            database.client.batch_execute("UPDATE t SET version = version + 1").await.unwrap();
        }
    };
    let reading = async {
        for _ in 0..6 {
            assert_eq!(lines(&frame).await, ["60000 60000 0"]);
        }
    };
    tokio::join!(updating, reading);
}

#[tokio::test]
async fn small_results_are_made_where_the_rows_are() {
    let context = Database::new(&events(50_000)).await.context().await;
    for (sql, operator, first) in [
        ("SELECT id FROM pg.events ORDER BY id % 1000 DESC, id LIMIT 3", "Sort", "1999"),
        ("SELECT id % 2, count(*) FROM pg.events GROUP BY 1", "Aggregate", "0 25000"),
        ("SELECT id / 100000 FROM pg.events LIMIT 1", "Limit", "0"),
        ("SELECT ST_X(geom) FROM pg.events WHERE id = 503", "Filter", "3"),
    ] {
        let frame = context.sql(sql).await.unwrap();
        assert_eq!(platforms_of(&frame.explain().await.unwrap(), operator), ["postgis"], "{sql}");
        assert_eq!(lines(&frame).await[0], first);
    }
}

#[tokio::test]
async fn what_is_sent_follows_its_size_and_the_rights() {
    let role = format!("reader_{}", std::process::id());
    let rights = format!(
        "CREATE ROLE {role} LOGIN; GRANT SELECT ON events TO {role}; CREATE TABLE plain AS TABLE events; GRANT SELECT (geom) ON plain TO {role};
         DO $$ BEGIN EXECUTE format('REVOKE TEMP ON DATABASE %I FROM PUBLIC', current_database()); END $$"
    );
    let database = Database::new(&format!("{}; {rights}", events(20_000))).await;
    let reader = PostGis::connect(&database.url.replace("postgres@", &format!("{role}@"))).await.unwrap();
    for (context, may_write) in
        [(database.context().await, true), (kelir::context().with_plugin(reader), false)]
    {
        // With this price, a scratch table pays from a few thousand rows on.
        let prices = kelir::Profile::default().with_weight("postgis.parameter.row", 3e-3);
        let context = context.with_platform(PostGis::ID).with_profile(prices);
        for (rows, table, scratch) in
            [(10, "events", false), (20_000, "events", may_write), (300, "plain", false)]
        {
            lattice(&context, "file", rows).await;
            let sql = format!(
                "SELECT count(file.id) FROM file JOIN pg.{table} t ON ST_Intersects(file.geom, t.geom)"
            );
            let plan = context.sql(&sql).await.unwrap().analyze().await.unwrap();
            assert_eq!(only(&plan, "SpatialJoin").actual_rows, Some(rows as u64));
            assert_eq!(
                [has_transfer(&plan, "copy to a scratch table"), has_transfer(&plan, "send as parameters")],
                [scratch, !scratch],
                "{plan}"
            );
            assert_eq!(plan.to_string().contains("CREATE INDEX"), table == "plain" && may_write, "{plan}");
        }
    }
}

#[tokio::test]
async fn a_dropped_parallel_fetch_frees_its_connections() {
    let database = Database::new(&events(100_000)).await;
    let context = weights(&database.context().await.with_threads(4).unwrap(), &[("postgis.connect", 0.0)]);
    let all = context.table("pg.events").await.unwrap();
    assert!(has_transfer(&all.explain().await.unwrap(), "fetch in parallel"));
    for _ in 0..5 {
        assert!(all.stream().await.unwrap().try_next().await.unwrap().is_some());
    }
    assert_eq!(all.collect().await.unwrap().iter().map(|batch| batch.num_rows()).sum::<usize>(), 100_000);
}
