//! Kelir as a client of PostGIS: types, names, rights, TLS and cleaning up.

use futures::TryStreamExt;
use kelir::prelude::*;

use crate::support::{Database, assert_fails, in_memory, lines, platforms_of, query, rows, setting};

const TYPES: &str = r#"
CREATE TYPE mood AS ENUM ('sad', 'glad');
CREATE DOMAIN price AS numeric(8, 2);
CREATE DOMAIN place AS geometry(PointZ, 25832);
CREATE TABLE kinds (small int2, real4 float4, open numeric, money price, wide numeric(60, 1), day date, clock time, at timestamp, zoned timestamptz,
  span interval, id uuid, doc json, binary_doc jsonb, numbers int4[], words text[], moods mood[], prices price[], grid int4[][], mood mood,
  padded char(4), short varchar(9), bytes bytea, address inet, range int4range, spot place, globe geography);
INSERT INTO kinds VALUES (-3, 0.1, -0.000123456789012345678901, 12.50, 1e50, 'infinity', '23:59:59.999999', '1969-12-31 23:59:59.5', '2026-06-01 12:00+02',
  '1 year 2 days 3.5 seconds', 'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11', '{"a":  1}', '{"a":  1}', '{1,NULL,3}', '{}', '{glad}', '{1.5}', '{{1},{2}}', 'glad',
  'ab', 'ü', '\x00ff', '10.0.0.1', '[1,5)', 'SRID=25832;POINT(1 2 3)', 'LINESTRING(179 0, -179 1)');
INSERT INTO kinds DEFAULT VALUES"#;

#[tokio::test]
async fn the_usual_types_make_the_round_trip() {
    let context = Database::new(TYPES).await.context().await;
    let values = [
        "-3",
        "0.1",
        "-0.000123456789012345678901",
        "12.50",
        "100000000000000000000000000000000000000000000000000.0",
        "infinity",
        "23:59:59.999999",
        "1969-12-31T23:59:59.500",
        "2026-06-01T10:00:00Z",
        "1 year 2 days 00:00:03.5",
        "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11",
        "{\"a\":  1}",
        "{\"a\": 1}",
        "{1,NULL,3}",
        "{}",
        "{glad}",
        "{1.50}",
        "{{1},{2}}",
        "glad",
        "ab  ",
        "ü",
        "00ff",
        "10.0.0.1",
        "[1,5)",
        "POINT Z (1 2 3)",
        "LINESTRING(179 0,-179 1)",
    ];
    let expected = [values, ["NULL"; 26]];
    assert_eq!(query(&context, "SELECT * FROM pg.kinds").await.unwrap(), expected);
    let sent_back = in_memory(&context, "kinds")
        .await
        .sort([col("small").sort(true, false)])
        .unwrap()
        .on(PostGis::ID)
        .unwrap();
    assert_eq!(rows(&sent_back).await.unwrap(), expected);
    assert_eq!(
        query(&context, "SELECT ST_SRID(spot), mood > 'sad', numbers[3] FROM pg.kinds WHERE id IS NOT NULL")
            .await
            .unwrap(),
        [["25832", "true", "3"]]
    );
}

#[tokio::test]
async fn arrow_types_that_the_server_lacks_come_back_unchanged() {
    let context = Database::new("").await.context().await;
    let sql = "SELECT arrow_cast(x, 'UInt8') AS a, arrow_cast(18446744073709551615, 'UInt64') AS b, TIMESTAMP '2026-01-01 00:00:00.123456789' AS c, \
               arrow_cast(x, 'Timestamp(Second, Some(\"Asia/Tokyo\"))') AS d, arrow_cast('v', 'Dictionary(Int32, Utf8)') AS e FROM (VALUES (200)) AS t(x)";
    let original = context.batches("t", context.sql(sql).await.unwrap().collect().await.unwrap()).unwrap();
    assert_eq!(
        original.clone().limit(5).unwrap().on(PostGis::ID).unwrap().collect().await,
        original.collect().await
    );
}

#[tokio::test]
async fn values_that_cannot_be_read_are_placed() {
    let setup = "CREATE TABLE odd AS SELECT 'NaN'::numeric AS n, ST_Point(0, 0, srid) AS mixed \
                 FROM unnest(ARRAY[4326, 3857]) srid";
    let context = Database::new(setup).await.context().await;
    assert_fails(query(&context, "SELECT n FROM pg.odd").await, &["NaN"]);
    assert_fails(query(&context, "SELECT mixed FROM pg.odd").await, &["row 2", "4326 and 3857"]);
    assert_fails(query(&context, "SELECT * FROM pg.absent").await, &["no table or view absent"]);
}

#[tokio::test]
async fn names_and_values_full_of_quotes_stay_data() {
    let setup = r#"CREATE SCHEMA "a ""b"; CREATE TABLE "a ""b"."{0}; --$1" AS SELECT 'x''); DROP TABLE t; --' AS "c"" {1}"; CREATE VIEW "Seen" AS SELECT 1 AS one"#;
    let context = Database::new(setup).await.context().await.with_platform(PostGis::ID);
    let sql = r#"SELECT count(*) FROM pg."a ""b"."{0}; --$1" WHERE "c"" {1}" = 'x''); DROP TABLE t; --'"#;
    assert_eq!(query(&context, sql).await.unwrap(), [["1"]]);
    assert!(
        !context
            .sql(sql)
            .await
            .unwrap()
            .analyze()
            .await
            .unwrap()
            .transfers
            .iter()
            .any(|it| it.statements.concat().contains("DROP"))
    );
    assert_eq!(query(&context, "SELECT one FROM pg.seen").await.unwrap(), [["1"]]);
}

#[tokio::test]
async fn a_read_only_session_sends_parameters_and_two_servers_meet() {
    let [first, second] = [
        Database::new("CREATE TABLE t AS SELECT ST_Point(i, 0) AS geom FROM generate_series(1, 9) i").await,
        Database::new("CREATE TABLE t AS SELECT ST_Point(i, 0) AS geom FROM generate_series(8, 20) i").await,
    ];
    let read_only =
        PostGis::connect(&format!("{}?options=-c%20default_transaction_read_only%3Don", first.url))
            .await
            .unwrap();
    let context = second.context().await.with_plugin(read_only.named("standby"));
    let pairs = context
        .table("pg.t")
        .await
        .unwrap()
        .spatial_join(context.table("standby.t").await.unwrap(), Predicate::Equals)
        .unwrap();
    let pairs = pairs.on(PostGis::ID.instance("standby")).unwrap();
    let plan = pairs.explain().await.unwrap();
    assert_eq!(platforms_of(&plan, "Scan"), ["postgis", "postgis:standby"]);
    assert!(plan.to_string().contains("↑ send as parameters"), "{plan}");
    assert_eq!(lines(&pairs).await, ["POINT(8 0) POINT(8 0)", "POINT(9 0) POINT(9 0)"]);
}

#[tokio::test]
async fn nothing_is_left_after_success_failure_or_a_dropped_result() {
    let database = Database::new("CREATE VIEW endless AS SELECT generate_series(1, 1e12::int8) AS id").await;
    let prefers_copy = kelir::Profile::default().with_weight("postgis.parameter.row", 1.0);
    let context = database.context().await.with_platform(PostGis::ID).with_profile(prefers_copy);
    let numbers: String = (0..200_000).map(|i| format!("{i}\n")).collect();
    context.register("numbers", context.read_bytes("numbers.csv", format!("n\n{numbers}")).await.unwrap());
    let plan = context.sql("SELECT sum(n) FROM numbers").await.unwrap().analyze().await.unwrap();
    assert!(plan.to_string().contains("COPY pg_temp"), "{plan}");
    assert_fails(query(&context, "SELECT sum(1 / n) FROM numbers").await, &["division by zero"]);
    let mut endless = context.table("pg.endless").await.unwrap().stream().await.unwrap();
    assert!(endless.try_next().await.unwrap().is_some());
    drop(endless);

    let leftovers = "SELECT relname FROM pg_class WHERE relname LIKE 'kelir%' UNION ALL \
                     SELECT query FROM pg_stat_activity WHERE datname = current_database() AND application_name = 'kelir' AND state <> 'idle'";
    for _ in 0..600 {
        if database.answer(leftovers).await.is_empty() {
            return assert_eq!(query(&context, "SELECT count(*) FROM numbers").await.unwrap(), [["200000"]]);
        }
        tokio::time::sleep(std::time::Duration::from_millis(50)).await;
    }
    panic!("{:?}", database.answer(leftovers).await);
}

#[tokio::test]
async fn each_sslmode_means_what_it_does_in_libpq() {
    let database =
        Database::new("CREATE VIEW link AS SELECT ssl FROM pg_stat_ssl WHERE pid = pg_backend_pid()").await;
    let encrypted = async |host: &str, settings: &str| {
        let postgis =
            PostGis::connect(&format!("{}?{settings}", database.url.replace("127.0.0.1", host))).await?;
        Ok(query(&kelir::context().with_plugin(postgis), "SELECT ssl FROM pg.link").await? == [["true"]])
    };
    let root = format!("sslrootcert={}", setting("KELIR_TEST_POSTGIS_CA"));
    assert_eq!(encrypted("127.0.0.1", "sslmode=disable").await, Ok(false));
    assert_eq!(encrypted("127.0.0.1", "sslmode=require").await, Ok(true));
    assert_eq!(encrypted("127.0.0.1", &format!("sslmode=verify-ca&{root}")).await, Ok(true));
    assert_eq!(encrypted("localhost", &format!("sslmode=verify-full&{root}")).await, Ok(true));
    assert_fails(
        encrypted("127.0.0.1", &format!("sslmode=verify-full&{root}")).await,
        &["not valid for name"],
    );
    assert_fails(encrypted("localhost", "sslmode=verify-full&sslrootcert=system").await, &["certificate"]);
}

#[tokio::test]
async fn failures_to_connect_name_the_cause_and_never_the_password() {
    let database =
        Database::new("DROP ROLE IF EXISTS with_password; CREATE ROLE with_password LOGIN PASSWORD 'p@ss'")
            .await;
    let as_role = |password: &str| database.url.replace("postgres@", &format!("with_password:{password}@"));
    assert!(!format!("{:?}", PostGis::connect(&as_role("p%40ss")).await.unwrap()).contains("ss@"));
    let refusal = PostGis::connect(&as_role("hunter2")).await.unwrap_err().to_string();
    assert!(refusal.contains("password authentication failed") && !refusal.contains("hunter2"), "{refusal}");
    assert_fails(
        PostGis::connect(&Database::new("DROP EXTENSION postgis").await.url).await,
        &["CREATE EXTENSION postgis"],
    );
}

#[tokio::test]
#[cfg(unix)]
async fn a_unix_socket_needs_no_tls() {
    let database = Database::new("").await;
    let place =
        "SELECT current_setting('unix_socket_directories'), current_setting('port'), current_database()";
    let [folder, port, name] = &database.answer(place).await[0][..] else { unreachable!() };
    for mode in ["", "&sslmode=disable", "&sslmode=require"] {
        let postgis =
            PostGis::connect(&format!("postgres://postgres@/{name}?host={folder}&port={port}{mode}"))
                .await
                .unwrap();
        let source = postgis.query("SELECT inet_client_addr() IS NULL AS by_socket").await.unwrap();
        assert_eq!(
            lines(&kelir::context().with_plugin(postgis).source("raw", source).unwrap()).await,
            ["true"]
        );
    }
}
