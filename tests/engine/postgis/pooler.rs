//! Behind PgBouncer in transaction mode, and with a role that has one connection.

use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use futures::TryStreamExt;
use kelir::prelude::*;
use kelir::{PostGisOptions, Profile, WriteMode};
use tokio_postgres::{Client, NoTls, SimpleQueryMessage};

use crate::optimizer::recovery::{PAIRS, UNINDEXED, assert_idle, misled};
use crate::support::{Database, as_near, events, has_transfer, lattice, lines, placements};

/// Far longer than these queries take, and shorter than the pooler's own limit on a wait.
const DEADLINE: Duration = Duration::from_secs(100);

/// A pooler with one backend, which all its clients share.
struct Pooler {
    process: Child,
    url: String,
    /// Another client.
    neighbour: Client,
}

impl Pooler {
    async fn to(database: &Database) -> Self {
        let (address, name) = database.url.split_once('@').unwrap().1.split_once('/').unwrap();
        let (host, port) = address.split_once(':').unwrap();
        let own_port = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
        let mut config = tempfile::NamedTempFile::new().unwrap();
        config.as_file().set_permissions(std::fs::Permissions::from_mode(0o644)).unwrap();
        writeln!(
            config,
            "[databases]\n{name} = host={host} port={port} user=postgres\n[pgbouncer]\nlisten_addr = 127.0.0.1\n\
             listen_port = {own_port}\nunix_socket_dir =\nauth_type = any\npool_mode = transaction\ndefault_pool_size = 1"
        )
        .unwrap();
        // It refuses to run as root.
        let script =
            r#"PATH=$PATH:/usr/sbin; [ "$(id -u)" = 0 ] && user=--user=nobody; exec pgbouncer -q $user "$0""#;
        let mut process =
            Command::new("sh").args(["-c", script]).arg(config.path()).stdin(Stdio::null()).spawn().unwrap();
        let url = format!("postgres://postgres@127.0.0.1:{own_port}/{name}");
        loop {
            assert!(
                process.try_wait().unwrap().is_none(),
                "PgBouncer did not start; scripts/test installs it"
            );
            if let Ok((neighbour, connection)) = tokio_postgres::connect(&url, NoTls).await {
                tokio::spawn(connection);
                return Self { process, url, neighbour };
            }
            tokio::time::sleep(Duration::from_millis(50)).await;
        }
    }

    /// What the next client finds on the backend.
    async fn backend_state(&self) -> Vec<String> {
        let sql = "SELECT pg_backend_pid()::text UNION ALL SELECT current_user
            UNION ALL SELECT name || '=' || setting FROM pg_settings WHERE name <> 'application_name'
            UNION ALL SELECT name FROM pg_prepared_statements
            UNION ALL SELECT relname::text FROM pg_class WHERE relpersistence = 't'
            UNION ALL SELECT locktype FROM pg_locks WHERE locktype = 'advisory' AND pid = pg_backend_pid()";
        let messages = self.neighbour.simple_query(sql).await.unwrap();
        let cell = |message: &SimpleQueryMessage| match message {
            SimpleQueryMessage::Row(row) => row.get(0).map(str::to_owned),
            _ => None,
        };
        messages.iter().filter_map(cell).collect()
    }
}

impl Drop for Pooler {
    fn drop(&mut self) {
        self.process.kill().unwrap();
        self.process.wait().unwrap();
    }
}

#[tokio::test]
async fn nothing_is_left_on_a_shared_backend_and_nothing_there_is_in_the_way() {
    let database = Database::new(&format!(
        "DROP EXTENSION postgis; CREATE SCHEMA extensions; CREATE EXTENSION postgis SCHEMA extensions;
         SET search_path = public, extensions; {}",
        events(2000)
    ))
    .await;
    let pooler = Pooler::to(&database).await;
    // The names that another program with the same client library could have left.
    let taken: String = (0..3000).map(|i| format!("PREPARE s{i} AS SELECT 1;")).collect();
    let load = "SELECT extensions.ST_Buffer('POINT(0 0)'::extensions.geometry, 1); DO $$ BEGIN END $$";
    pooler.neighbour.batch_execute(&format!("{taken} {load}")).await.unwrap();
    let before = pooler.backend_state().await;

    for run in 0..2 {
        let options = PostGisOptions::default()
            .with_statement_timeout(Duration::from_secs(90))
            .with_session_sql("SET work_mem = '9MB'");
        let postgis = PostGis::connect_with(&pooler.url, options).await.unwrap();
        let context = kelir::context().with_plugin(postgis.clone()).with_threads(1).unwrap();
        let raw = postgis.query("SELECT id, geom FROM events WHERE id < 7").await.unwrap();
        context.register("raw", context.source("raw", raw).unwrap());
        lattice(&context, "file", 10).await;
        let joined = "SELECT count(*) FROM file JOIN raw ON ST_Intersects(file.geom, raw.geom)";
        for (platform, context) in placements(&context) {
            assert_eq!(lines(&context.sql(joined).await.unwrap()).await, ["7"], "{platform}");
        }
        let uploading = context.with_profile(Profile::default().with_weight("postgis.parameter.row", 1e9));
        postgis.write(&uploading.table("file").await.unwrap(), "copy", WriteMode::Append).await.unwrap();
        let after = pooler.backend_state().await;
        let changed: Vec<_> = after.iter().filter(|state| !before.contains(state)).collect();
        assert!(changed.is_empty() && after.len() == before.len(), "run {run} left {changed:?}");
    }
    assert_eq!(database.answer("SELECT count(*) FROM copy").await, [["20"]]);
}

#[tokio::test]
async fn a_late_stage_frees_the_only_backend_for_the_next_plan() {
    let database = Database::new(UNINDEXED).await;
    let pooler = Pooler::to(&database).await;
    let context = misled(PostGis::connect(&pooler.url).await.unwrap());
    let pairs = context.sql(PAIRS).await.unwrap();
    assert_eq!(tokio::time::timeout(DEADLINE, lines(&pairs)).await.unwrap(), ["25000"]);
    assert!(!pairs.explain().await.unwrap().cancelled.is_empty());
    assert_idle(&database).await;
}

#[tokio::test]
async fn temporary_tables_end_with_their_context() {
    let database = Database::new("").await;
    let pooler = Pooler::to(&database).await;
    let options = PostGisOptions::default().with_temporary_tables("CREATE TEMP TABLE mine AS SELECT 7 AS id");
    let context = kelir::context().with_plugin(PostGis::connect_with(&pooler.url, options).await.unwrap());
    for _ in 0..2 {
        assert_eq!(lines(&context.table("pg.mine").await.unwrap()).await, ["7"]);
    }
    drop(context);
    assert!(!pooler.backend_state().await.contains(&"mine".to_owned()));
}

/// Plans that would use several connections at once.
async fn assert_one_connection_is_enough(url: &str) {
    let postgis = as_near(url).await;
    let prices =
        Profile::default().with_weight("postgis.connect", 0.0).with_weight("postgis.parameter.row", 1e9);
    let context = kelir::context().with_plugin(postgis.clone()).with_threads(4).unwrap().with_profile(prices);
    let all = context.table("pg.events").await.unwrap();
    assert!(has_transfer(&all.explain().await.unwrap(), "fetch in parallel"));
    assert_eq!(all.collect().await.unwrap().iter().map(|batch| batch.num_rows()).sum::<usize>(), 100_000);

    // A result that is not read gives way to the next query, and still has all its rows.
    let mut unread = all.stream().await.unwrap();
    let first = unread.try_next().await.unwrap().unwrap().num_rows();
    assert_eq!(all.count().await.unwrap(), 100_000);
    let rest: Vec<_> = unread.try_collect().await.unwrap();
    assert_eq!(first + rest.iter().map(|batch| batch.num_rows()).sum::<usize>(), 100_000);

    // Two fetches feed an upload to the same server.
    let ids = all.select([col("id")]).unwrap();
    let half =
        |remainder: i64| ids.clone().filter_with([col("id")], move |id: i64| id % 2 == remainder).unwrap();
    assert_eq!(
        postgis.write(&half(0).union(half(1)).unwrap(), "copy", WriteMode::Create).await.unwrap(),
        100_000
    );
}

#[tokio::test]
async fn a_pool_of_one_backend_is_enough() {
    let database = Database::new(&events(100_000)).await;
    let pooler = Pooler::to(&database).await;
    tokio::time::timeout(DEADLINE, assert_one_connection_is_enough(&pooler.url)).await.expect("a deadlock");
}

#[tokio::test]
async fn a_role_with_one_connection_is_enough() {
    let role = format!("single_{}", std::process::id());
    let rights = format!(
        "CREATE ROLE {role} LOGIN CONNECTION LIMIT 1; GRANT SELECT ON events TO {role}; GRANT ALL ON SCHEMA public TO {role}"
    );
    let database = Database::new(&format!("{}; {rights}", events(100_000))).await;
    let url = database.url.replace("postgres@", &format!("{role}@"));
    tokio::time::timeout(DEADLINE, assert_one_connection_is_enough(&url)).await.expect("a deadlock");
}
