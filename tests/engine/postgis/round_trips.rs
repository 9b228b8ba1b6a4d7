//! What a small query sends to the server, and how often it waits for an answer.

use std::time::Duration;

use kelir::PostGisOptions;
use kelir::prelude::*;

use crate::proxy::Proxy;
use crate::support::{Database, as_near, assert_fails, events, lattice, lines};

/// Only the statement that draws a sample asks for rows by their position.
const SAMPLE: &str = "::tid[]";

/// Without TLS, so that the proxy can read what is sent.
fn in_clear(proxy: &Proxy) -> String {
    format!("{}?sslmode=disable", proxy.url)
}

#[tokio::test]
async fn a_selective_query_takes_one_round_trip_and_no_sample() {
    let database = Database::new(&format!("{}; CREATE UNIQUE INDEX ON events (id)", events(50_000))).await;
    let proxy = Proxy::to(&database.url, |_| Duration::ZERO).await;
    let context = kelir::context().with_plugin(as_near(&in_clear(&proxy)).await);
    lattice(&context, "few", 20).await;
    context.register("events", context.table("pg.events").await.unwrap());
    // This waits until all that came before is answered.
    lines(&context.sql("SELECT count(*) FROM events").await.unwrap()).await;

    for (from, count) in [
        ("events WHERE ST_Intersects(geom, ST_MakeEnvelope(11, 11, 12, 12))", "4"),
        ("events WHERE id = 7", "1"),
        ("few JOIN events e ON ST_Intersects(few.geom, e.geom)", "20"),
    ] {
        proxy.take_round_trips();
        assert_eq!(
            lines(&context.sql(&format!("SELECT count(*) FROM {from}")).await.unwrap()).await,
            [count]
        );
        let sent = proxy.take_round_trips();
        assert!(sent.len() == 1 && !sent[0].contains(SAMPLE), "{from}: {sent:?}");
    }

    // Here the choice matters, or two columns decide it.
    for from in [
        "events a JOIN events b ON ST_DWithin(a.geom, b.geom, 3)",
        "events WHERE id < 7 AND ST_Intersects(geom, ST_MakeEnvelope(1, 1, 2, 2))",
    ] {
        context.sql(&format!("SELECT count(*) FROM {from}")).await.unwrap().explain().await.unwrap();
        assert!(proxy.take_round_trips().concat().contains(SAMPLE), "{from}");
    }
}

#[tokio::test]
async fn a_statement_is_sent_again_if_its_idle_connection_was_cut() {
    let database = Database::new("CREATE TABLE t AS SELECT 7 AS id").await;
    let proxy = Proxy::to(&database.url, |_| Duration::ZERO).await;
    let table = kelir::context().with_plugin(as_near(&proxy.url).await).table("pg.t").await.unwrap();
    assert_eq!(lines(&table).await, ["7"]);
    proxy.cut_after(0);
    assert_eq!(lines(&table).await, ["7"]);
}

#[tokio::test]
async fn nothing_is_sent_behind_session_statements_that_fail() {
    let database = Database::new("").await;
    let proxy = Proxy::to(&database.url, |_| Duration::ZERO).await;
    let options = PostGisOptions::default().with_session_sql("SET LOCAL ROLE");
    assert_fails(PostGis::connect_with(&in_clear(&proxy), options).await, &["syntax error"]);
    let sent = proxy.take_round_trips().concat();
    assert!(sent.contains("SET LOCAL ROLE") && !sent.contains("postgis_geos_version"), "{sent}");
}

#[tokio::test]
async fn tables_that_are_opened_together_share_a_transaction() {
    let database = Database::new(
        "CREATE TYPE mood AS ENUM ('sad', 'glad');
         CREATE TABLE a AS SELECT 'glad'::mood AS mood; CREATE TABLE b AS SELECT 7 AS id; ANALYZE a, b",
    )
    .await;
    let proxy = Proxy::to(&database.url, |_| Duration::ZERO).await;
    let context = kelir::context().with_plugin(as_near(&in_clear(&proxy)).await);
    proxy.take_round_trips();
    let (a, b) = tokio::join!(context.table("pg.a"), context.table("pg.b"));
    let sent = proxy.take_round_trips().concat();
    assert!(sent.matches("BEGIN").count() == 1 && !sent.contains("EXPLAIN"), "{sent}");
    assert_eq!(lines(&a.unwrap()).await, ["glad"]);
    assert_eq!(lines(&b.unwrap()).await, ["7"]);

    let (missing, b) = tokio::join!(context.table("pg.c"), context.table("pg.b"));
    assert_fails(missing, &["no table or view c"]);
    assert_eq!(lines(&b.unwrap()).await, ["7"]);
}
