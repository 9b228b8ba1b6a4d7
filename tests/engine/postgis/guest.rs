//! Kelir as a guest in a database that others use.

use std::num::NonZeroUsize;
use std::time::Duration;

use futures::future::join_all;
use kelir::PostGisOptions;
use kelir::prelude::*;

use crate::support::{Database, assert_fails, events, lines, query};

#[tokio::test]
async fn many_queries_share_few_connections() {
    let database = Database::new(&events(20_000)).await;
    for most in [1, 2, 3] {
        // The server refuses the connection that would go beyond the cap.
        let role = format!("capped_{}_{most}", std::process::id());
        database
            .client
            .batch_execute(&format!(
                "CREATE ROLE {role} LOGIN CONNECTION LIMIT {most}; GRANT SELECT ON events TO {role}"
            ))
            .await
            .unwrap();
        let options = PostGisOptions::default().with_max_connections(NonZeroUsize::new(most).unwrap());
        let postgis = PostGis::connect_with(&database.url.replace("postgres@", &format!("{role}@")), options)
            .await
            .unwrap();
        let context = kelir::context().with_plugin(postgis);

        // Two fetches feed an upload to the same server, so one query could use three at once.
        let events = context.table("pg.events").await.unwrap().select([col("id")]).unwrap();
        let here = |remainder: i64| {
            events.clone().filter_with([col("id")], move |id: i64| id % 2 == remainder).unwrap()
        };
        let total = here(0)
            .union(here(1))
            .unwrap()
            .aggregate([], [kelir::aggregates::sum(col("id"))])
            .unwrap()
            .on(PostGis::ID)
            .unwrap();
        let all =
            tokio::time::timeout(Duration::from_secs(120), join_all((0..5).map(|_| lines(&total)))).await;
        assert_eq!(all.expect("a deadlock"), [["199990000"]; 5]);
    }
}

#[tokio::test]
async fn a_statement_timeout_and_a_name_reach_the_server() {
    let database = Database::new("").await;
    let options = PostGisOptions::default().with_statement_timeout(Duration::from_millis(1500));
    let postgis = PostGis::connect_with(&format!("{}?application_name=night%20job", database.url), options)
        .await
        .unwrap();
    let context = kelir::context().with_plugin(postgis.clone());
    let raw = async |sql: &str| context.source("raw", postgis.query(sql).await?);

    assert_fails(raw("SELECT pg_sleep(600)::text").await.unwrap().collect().await, &["statement timeout"]);
    assert_eq!(
        lines(&raw("SELECT current_setting('application_name');").await.unwrap()).await,
        ["night job"]
    );
}

#[tokio::test]
async fn the_check_for_a_vanished_client_is_never_made_rarer() {
    const NAME: &str = "client_connection_check_interval";
    let database = Database::new("").await;
    for (own, in_force) in
        [("0", "100ms"), ("20", "20ms"), ("1s", "100ms"), ("2min", "100ms"), ("1d", "100ms")]
    {
        let postgis = PostGis::connect(&format!("{}?options=-c{NAME}%3D{own}", database.url)).await.unwrap();
        let setting = postgis.query(&format!("SELECT current_setting('{NAME}')")).await.unwrap();
        let context = kelir::context().with_plugin(postgis);
        assert_eq!(lines(&context.source("setting", setting).unwrap()).await, [in_force]);
    }
}

#[tokio::test]
async fn a_raw_query_is_a_table_and_cannot_write() {
    let database = Database::new(&events(100)).await;
    let postgis = PostGis::connect(&database.url).await.unwrap();
    let context = kelir::context().with_plugin(postgis.clone());
    let sql = "SELECT id / 50 AS half, 1.5::numeric(3, 1) AS \"{0}\", ST_Collect(geom) AS geom, array_agg(id::int4) AS ids FROM events GROUP BY 1";
    context.register("halves", context.source("halves", postgis.query(sql).await.unwrap()).unwrap());
    let joined = "SELECT half, ST_SRID(h.geom), \"{0}\", cardinality(ids) FROM halves h JOIN pg.events e ON ST_Intersects(h.geom, e.geom) WHERE e.id = 60";
    assert_eq!(query(&context, joined).await.unwrap(), [["1", "4326", "1.5", "50"]]);

    for (sql, cause) in [
        ("DELETE FROM events RETURNING id", "syntax error"),
        ("WITH gone AS (DELETE FROM events RETURNING id) SELECT * FROM gone", "data-modifying"),
        ("SELECT 1) a; DROP TABLE events; SELECT FROM (SELECT 1", "syntax error"),
        ("SELECT id, id FROM events", "two columns named id"),
        ("SELECT $1::int4", "without parameters"),
    ] {
        assert_fails(postgis.query(sql).await, &[cause]);
    }
    assert_eq!(database.answer("SELECT count(*) FROM events").await, [["100"]]);
}
