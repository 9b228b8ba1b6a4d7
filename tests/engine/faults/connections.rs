//! A server that cannot be reached, refuses, stalls or goes away.

use std::num::NonZeroUsize;
use std::time::Duration;

use futures::TryStreamExt;
use kelir::prelude::*;
use kelir::{PostGisOptions, Profile, WriteMode};
use tokio::net::{TcpListener, TcpSocket};

use super::{abandon, in_time, wait_for};
use crate::proxy::Proxy;
use crate::support::{Database, assert_fails, events, has_transfer, lattice, placements, query};

/// A table to write to, and a view to read. Both stall for ten minutes after many rows.
const STALLING: &str = "
CREATE TABLE t (id int8 PRIMARY KEY);
INSERT INTO t VALUES (-1);
CREATE FUNCTION nap() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN PERFORM pg_sleep(600); RETURN NEW; END $$;
CREATE TRIGGER nap BEFORE INSERT ON t FOR EACH ROW WHEN (NEW.id = 15000) EXECUTE FUNCTION nap();
CREATE VIEW stalling AS SELECT i::int8 AS id FROM generate_series(1, 60000) i
  WHERE CASE WHEN i < 50000 THEN true ELSE pg_sleep(600) IS NULL END";

const CONNECTIONS: &str =
    "FROM pg_stat_activity WHERE datname = current_database() AND application_name = 'kelir'";

/// Each mode, with a table that it can write.
fn writes() -> [(&'static str, WriteMode); 4] {
    [
        ("fresh", WriteMode::Create),
        ("t", WriteMode::Append),
        ("t", WriteMode::Upsert(vec!["id".into()])),
        ("t", WriteMode::Replace),
    ]
}

async fn wait_for_none(database: &Database, sql: &str) {
    wait_for(&format!("no row of {sql}"), async || database.answer(sql).await.is_empty()).await;
}

/// Kelir on a database with [`STALLING`] in it.
struct Guest {
    database: Database,
    proxy: Proxy,
    postgis: PostGis,
    context: Context,
}

impl Guest {
    async fn new(setup: &str) -> Self {
        // So few that a test would run out of them if each fault kept one.
        let options = PostGisOptions::default().with_max_connections(NonZeroUsize::new(5).unwrap());
        Self::with(setup, "postgres", options).await
    }

    async fn with(setup: &str, role: &str, options: PostGisOptions) -> Self {
        let database = Database::new(&format!("{STALLING}; {setup}")).await;
        let proxy = Proxy::to(&database.url, |_| Duration::ZERO).await;
        let url = proxy.url.replace("postgres@", &format!("{role}@"));
        let postgis = PostGis::connect_with(&url, options.with_round_trip(Duration::ZERO)).await.unwrap();
        Self { context: kelir::context().with_plugin(postgis.clone()), database, proxy, postgis }
    }

    /// Writes the numbers below `rows`, which are sent from this process.
    async fn write(&self, rows: usize, table: &str, mode: WriteMode) -> kelir::Result<u64> {
        lattice(&self.context, "file", rows).await;
        self.postgis.write(&self.context.sql("SELECT id FROM file").await?, table, mode).await
    }

    async fn stalled(&self) {
        let sql = format!("SELECT pid {CONNECTIONS} AND wait_event = 'PgSleep'");
        wait_for("the server to stall", async || !self.database.answer(&sql).await.is_empty()).await;
    }

    async fn terminate_once_stalled(&self) {
        self.stalled().await;
        let sql = format!("SELECT pg_terminate_backend(pid) {CONNECTIONS} AND wait_event = 'PgSleep'");
        self.database.answer(&sql).await;
    }

    /// No statement runs, no transaction is open, no table is new or changed, and the context still works.
    async fn assert_no_trace(&self) {
        wait_for_none(&self.database, &format!("SELECT query {CONNECTIONS} AND state <> 'idle'")).await;
        let tables = "SELECT relname FROM pg_class WHERE relpersistence = 't' OR relname = 'fresh'";
        wait_for_none(&self.database, tables).await;
        let next = in_time("the next query", query(&self.context, "SELECT id FROM pg.t")).await;
        assert_eq!(next.unwrap(), [["-1"]]);
    }

    /// The idle connections end with the context.
    async fn leave(self) {
        let Self { database, postgis, context, .. } = self;
        drop((postgis, context));
        wait_for_none(&database, &format!("SELECT pid {CONNECTIONS}")).await;
    }
}

/// Writes `frame` over an older file, which has to stay as it is.
async fn assert_no_file(frame: &Frame, cause: &str) {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("out.csv");
    std::fs::write(&file, "old").unwrap();
    assert_fails(in_time("the error", frame.write(&file)).await, &[cause]);
    assert_eq!(std::fs::read_to_string(&file).unwrap(), "old");
    assert_eq!(std::fs::read_dir(&folder).unwrap().count(), 1);
}

#[tokio::test]
async fn a_server_that_refuses_or_never_answers_is_named() {
    // The port is taken, so that nothing else can come to listen there.
    let closed = TcpSocket::new_v4().unwrap();
    closed.bind("127.0.0.1:0".parse().unwrap()).unwrap();
    let silent = TcpListener::bind("127.0.0.1:0").await.unwrap();
    for (address, cause) in
        [(closed.local_addr().unwrap(), "error connecting"), (silent.local_addr().unwrap(), "no answer")]
    {
        let url = format!("postgres://me:hunter2@{address}/gis?connect_timeout=1");
        let error = in_time("the error", PostGis::connect(&url)).await.unwrap_err().to_string();
        assert!(
            error.contains(&format!("{address}/gis")) && error.contains(cause) && !error.contains("hunter2"),
            "{error}"
        );
    }
}

#[tokio::test]
async fn a_database_that_is_of_no_use_keeps_no_connection() {
    let database = Database::new("DROP EXTENSION postgis").await;
    assert_fails(PostGis::connect(&database.url).await, &["has no PostGIS"]);
    let options = PostGisOptions::default().with_session_sql("SET ROLE absent");
    assert_fails(PostGis::connect_with(&database.url, options).await, &["absent", "does not exist"]);
    wait_for_none(&database, &format!("SELECT pid {CONNECTIONS}")).await;
}

#[tokio::test]
async fn a_role_that_may_only_read_is_refused_each_write() {
    for (name, rights, cause) in [
        ("may_select", "GRANT SELECT ON t TO NAME", "permission denied"),
        (
            "read_only",
            "GRANT ALL ON t TO NAME; GRANT ALL ON SCHEMA public TO NAME; ALTER ROLE NAME SET default_transaction_read_only = on",
            "read-only transaction",
        ),
    ] {
        let role = format!("{name}_{}", std::process::id());
        let setup = format!("REVOKE CREATE ON SCHEMA public FROM PUBLIC; CREATE ROLE NAME LOGIN; {rights}");
        let guest = Guest::with(&setup.replace("NAME", &role), &role, PostGisOptions::default()).await;
        for (table, mode) in writes() {
            assert_fails(guest.write(10, table, mode).await, &[cause]);
            guest.assert_no_trace().await;
        }
        guest.leave().await;
    }
}

#[tokio::test]
async fn a_connection_cut_in_mid_result_is_never_the_end_of_the_rows() {
    let guest = Guest::new(&events(100_000)).await;
    for threads in [1, 4] {
        let prices = Profile::default().with_weight("postgis.connect", 0.0);
        let context = guest.context.clone().with_threads(threads).unwrap().with_profile(prices);
        let all = context.table("pg.events").await.unwrap();
        assert_eq!(has_transfer(&all.explain().await.unwrap(), "fetch in parallel"), threads > 1);
        guest.proxy.cut_after(1_000_000);
        assert_no_file(&all, "PostGIS at").await;
        guest.assert_no_trace().await;
    }
    for (_, context) in placements(&guest.context) {
        let stalling = context.table("pg.stalling").await.unwrap();
        tokio::join!(assert_no_file(&stalling, "PostGIS at"), guest.terminate_once_stalled());
        guest.assert_no_trace().await;
    }
    guest.leave().await;
}

#[tokio::test]
async fn a_connection_cut_in_mid_write_changes_no_table() {
    let mut guest = Guest::new("").await;
    for dear in ["postgis.parameter.row", "postgis.scratch.table"] {
        guest.context = guest.context.clone().with_profile(Profile::default().with_weight(dear, 1e9));
        for (table, mode) in writes() {
            guest.proxy.cut_after(100_000);
            assert_fails(in_time("the error", guest.write(20_000, table, mode)).await, &["PostGIS at"]);
            guest.assert_no_trace().await;
        }
    }
    // Here many rows are in the table already, and to replace them the old ones are gone.
    for (table, mode) in writes().into_iter().skip(1) {
        let (written, ()) = tokio::join!(guest.write(20_000, table, mode), guest.terminate_once_stalled());
        assert_fails(written, &["PostGIS at"]);
        guest.assert_no_trace().await;
    }
    guest.leave().await;
}

#[tokio::test]
async fn a_statement_timeout_ends_a_result_and_a_write() {
    let options = PostGisOptions::default().with_statement_timeout(Duration::from_secs(10));
    let guest = Guest::with("", "postgres", options).await;
    let stalling = guest.context.table("pg.stalling").await.unwrap();
    let (written, ()) = tokio::join!(
        guest.write(20_000, "t", WriteMode::Replace),
        assert_no_file(&stalling, "statement timeout")
    );
    assert_fails(written, &["statement timeout"]);
    drop(stalling);
    guest.assert_no_trace().await;
    guest.leave().await;
}

#[tokio::test]
async fn a_dropped_result_or_write_cancels_a_server_that_sends_nothing() {
    let guest = Guest::new("").await;
    for (_, context) in placements(&guest.context) {
        let mut rows = context.table("pg.stalling").await.unwrap().stream().await.unwrap();
        assert!(rows.try_next().await.unwrap().is_some());
        abandon(rows.try_collect::<Vec<_>>(), guest.stalled()).await;
        guest.assert_no_trace().await;
    }
    abandon(guest.write(20_000, "t", WriteMode::Replace), guest.stalled()).await;
    guest.assert_no_trace().await;
    guest.leave().await;
}

#[tokio::test]
async fn a_closure_that_panics_between_a_fetch_and_a_write_changes_nothing() {
    const CAUSE: &str = "your closure panicked: too far";
    let guest = Guest::new(&events(30_000)).await;
    for (_, context) in placements(&guest.context) {
        let ids = context.table("pg.events").await.unwrap().select([col("id")]).unwrap();
        let failing = ids.filter_with([col("id")], |id: i64| id < 25_000 || panic!("too far")).unwrap();
        assert_no_file(&failing, CAUSE).await;
        assert_fails(guest.postgis.write(&failing, "fresh", WriteMode::Create).await, &[CAUSE]);
        guest.assert_no_trace().await;
    }
    guest.leave().await;
}

#[tokio::test]
async fn a_table_with_a_stored_index_does_not_keep_its_context_connected() {
    let guest = Guest::new("").await;
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("file.parquet");
    lattice(&guest.context, "file", 10).await;
    guest.context.table("file").await.unwrap().write(&file).await.unwrap();
    guest.context.write_index(&file, None, 16).await.unwrap();
    guest.context.register("indexed", guest.context.read(&file).await.unwrap());
    guest.leave().await;
}
