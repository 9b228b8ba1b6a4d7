//! Scripts: tables held here and on a server, files, transactions, and the order of statements.

use std::num::NonZeroUsize;

use kelir::prelude::*;
use kelir::{Position, PostGisOptions, ScriptRunner};

use crate::support::{Database, assert_fails, lines, placements, query, rows};

const STOCK: &str = "CREATE TYPE mood AS ENUM ('sad', 'glad');
    CREATE TABLE stock (id int CONSTRAINT stock_key PRIMARY KEY, n int, day date, tags jsonb, mood mood, note text);
    INSERT INTO stock (id, n) VALUES (1, 10)";

#[tokio::test]
async fn each_query_sees_the_statements_before_it() {
    let script = "CREATE TEMP TABLE t (a, b) AS VALUES (1, 'x');
        CREATE VIEW v (n) AS SELECT count(*) FROM t;
        TABLE v;
        INSERT INTO t (b, a) VALUES ('y', 1.6);
        TABLE v;
        SELECT * FROM t ORDER BY a DESC;
        DROP TABLE t CASCADE";
    let context = kelir::context();
    let frames = context.script(script).await.unwrap();
    assert_eq!(rows(&frames[0]).await.unwrap(), [["1"]]);
    assert_eq!(rows(&frames[1]).await.unwrap(), [["2"]]);
    assert_eq!(rows(&frames[2]).await.unwrap(), [["2", "y"], ["1", "x"]]);
    assert!(context.table_names().is_empty());
}

#[tokio::test]
async fn a_table_is_evaluated_once_and_spills() {
    let context = kelir::context().with_memory_limit(16 << 20).unwrap();
    let create = "SELECT n, random() AS r INTO t FROM generate_series(1, 1000000) AS s (n)";
    context.script(create).await.unwrap();
    let summary = "SELECT count(*), max(r), min(r) FROM t";
    let first = query(&context, summary).await.unwrap();
    assert_eq!(first[0][0], "1000000");
    assert_eq!(query(&context, summary).await.unwrap(), first);
}

#[tokio::test]
async fn a_declared_table_converts_its_values_and_keeps_a_crs() {
    let context = kelir::context();
    let script = "CREATE TABLE t (id bigint, day date, geom geometry(Point, 4326));
        INSERT INTO t VALUES (1, '2024-02-29', 'POINT(1 2)');
        INSERT INTO t (id) SELECT 2;
        CREATE INDEX ON t USING gist (geom);
        ANALYZE t;
        CREATE TABLE IF NOT EXISTS t AS SELECT 0;
        CREATE UNLOGGED TABLE u AS TABLE t;
        SELECT id, day + 1, ST_SRID(geom) FROM u";
    assert_eq!(lines(&context.sql(script).await.unwrap()).await, ["1 2024-03-01 4326", "2 NULL NULL"]);
    for (sql, cause) in [
        ("INSERT INTO t (id) VALUES (true)", "has another type"),
        ("INSERT INTO t (di) VALUES (1)", "no column di"),
        ("INSERT INTO u (geom) SELECT ST_SetSRID(ST_Point(1, 2), 3857)", "3857"),
        ("CREATE TABLE t AS SELECT 1", "already"),
        ("CREATE TABLE w (id int PRIMARY KEY)", "constraints"),
        ("CREATE VIEW v AS TABLE t; DROP TABLE t", "the view v reads t"),
        ("TRUNCATE t", "Kelir runs queries"),
    ] {
        assert_fails(context.script(sql).await, &[cause]);
    }
}

#[test]
fn a_cte_hides_a_table_only_in_its_scope() {
    let named = |sql: &str| kelir::context().tables_named_in(sql).unwrap().concat();
    assert_eq!(named("WITH a AS (TABLE a), b AS (TABLE c), c AS (TABLE b) SELECT * FROM a, c"), ["a", "c"]);
    assert!(named("WITH RECURSIVE a AS (SELECT 1 UNION TABLE a) TABLE a").is_empty());
    assert_eq!(
        named("SELECT * FROM (WITH a AS (SELECT 1) TABLE a) x, a, 'b.csv', generate_series(1, 2)"),
        ["a"]
    );
}

#[tokio::test]
async fn files_are_written_and_read_by_name() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("parks.csv");
    let path = file.display();
    let context = kelir::context();
    let copy = async |options: &str| {
        context.script(&format!("COPY (SELECT 1 AS a, 'x' AS b) TO '{path}' {options}")).await?;
        kelir::Result::Ok(std::fs::read_to_string(&file).unwrap())
    };
    assert_eq!(copy("(FORMAT csv)").await.unwrap(), "1,x\n");
    assert_eq!(copy("").await.unwrap(), "a,b\n1,x\n");
    assert_eq!(query(&context, &format!("SELECT parks.b FROM '{path}'")).await.unwrap(), [["x"]]);
    assert_eq!(copy("WITH DELIMITER ';' CSV HEADER").await.unwrap(), "a;b\n1;x\n");
    let read = format!("SELECT count(*) FROM read('{path}', separator => ';', header => false)");
    assert_eq!(query(&context, &read).await.unwrap(), [["2"]]);

    assert_fails(copy("(FORMAT csv, FREEZE)").await, &["FREEZE"]);
    assert_fails(query(&context, &format!("SELECT * FROM read('{path}', layre => 'a')")).await, &["layer"]);
    let failing = format!("COPY (SELECT 1 / n FROM (VALUES (1), (0)) AS t (n)) TO '{path}'");
    assert!(context.script(&failing).await.is_err());
    assert_eq!(std::fs::read_to_string(&file).unwrap(), "a;b\n1;x\n");
}

#[tokio::test]
async fn explain_gives_the_plan_as_rows() {
    let context = kelir::context();
    let plan = context.sql("EXPLAIN ANALYZE SELECT 1").await.unwrap();
    assert_eq!(plan.schema().unwrap().field(0).name(), "QUERY PLAN");
    assert!(lines(&plan).await.concat().contains("Projection"));
    assert!(query(&context, "EXPLAIN (FORMAT JSON) SELECT 1").await.unwrap()[0][0].starts_with('{'));
}

#[tokio::test]
async fn an_error_names_its_statement() {
    let context = kelir::context();
    assert_fails(context.script("CREATE TABLE t AS SELECT 1; SELEC 2").await, &["statement 2: "]);
    assert!(context.table_names().is_empty());
    let script = "SELECT 1;\n  CREATE TABLE t AS SELECT 1 / n FROM (VALUES (1), (0)) AS t (n)";
    let error = context.script(script).await.unwrap_err();
    assert!(error.to_string().starts_with("statement 2: "), "{error}");
    assert_eq!((error.sqlstate(), error.position()), ("22012", Some(Position { line: 2, column: 3 })));
}

#[tokio::test]
async fn a_restricted_context_writes_nothing_and_opens_no_file() {
    let database = Database::new(STOCK).await;
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("t.csv");
    std::fs::write(&file, "a\n1\n").unwrap();
    let context = database.context().await;
    context.script("CREATE TABLE t AS SELECT 1 AS a").await.unwrap();
    let context = context.restricted();
    for sql in [
        "SELECT * FROM 'FILE'",
        "EXPLAIN SELECT * FROM read('FILE')",
        "COPY (TABLE 'FILE') TO STDOUT",
        "COPY t TO 'FILE'",
        "INSERT INTO t VALUES (2)",
        "SELECT 1 INTO u",
        "DROP TABLE t",
        "BEGIN; INSERT INTO pg.stock VALUES (2); COMMIT",
        "CREATE TABLE pg.u AS TABLE t",
        "DROP TABLE pg.stock",
        "CREATE INDEX ON pg.stock (n)",
        "ANALYZE pg.stock",
    ] {
        let sql = sql.replace("FILE", file.to_str().unwrap());
        assert_eq!(context.script(&sql).await.unwrap_err().sqlstate(), "42501", "{sql}");
    }
    assert_eq!(query(&context, "CREATE VIEW v AS TABLE t; TABLE v").await.unwrap(), [["1"]]);
}

#[tokio::test]
async fn an_insert_on_a_server_means_what_it_does_there() {
    let statements = r#"INSERT INTO pg.stock VALUES (2, 1.6, '2024-02-29', '{"a": 1}', 'glad');
        INSERT INTO pg.stock (n, id) VALUES (7, 2), (7, 3) ON CONFLICT DO NOTHING;
        INSERT INTO pg.stock AS s (id, n) SELECT id, 5 FROM pg.stock ON CONFLICT (id) DO UPDATE
          SET n = s.n + excluded.n * 2, note = upper('it''s \ {0}'), mood = 'sad' WHERE s.n > 2;
        INSERT INTO pg.stock (id) VALUES (1) ON CONFLICT ON CONSTRAINT stock_key DO UPDATE
          SET (day, tags) = ('2020-01-01', coalesce(stock.tags, '[]'))"#;
    let all = "SELECT * FROM stock ORDER BY id";
    let reference = Database::new(&format!("{STOCK}; {}", statements.replace("pg.", ""))).await;
    let database = Database::new(STOCK).await;
    database.context().await.script(statements).await.unwrap();
    assert_eq!(database.answer(all).await, reference.answer(all).await);
}

#[tokio::test]
async fn on_conflict_reaches_only_its_row() {
    let function = "CREATE FUNCTION bump(stock) RETURNS int LANGUAGE sql AS 'SELECT 1'";
    let database = Database::new(&format!("{STOCK}; {function}")).await;
    let context = database.context().await;
    for (value, cause) in [
        ("random()", "not immutable"),
        ("(SELECT count(*) FROM spatial_ref_sys)", "ON CONFLICT cannot hold"),
        ("excluded.bump", "no column bump"),
        ("given.c0", "but not given.c0"),
    ] {
        let sql = format!("INSERT INTO pg.stock VALUES (1) ON CONFLICT (id) DO UPDATE SET n = {value}");
        assert_fails(context.script(&sql).await, &[cause]);
    }
    assert_fails(context.script("INSERT INTO pg.nowhere VALUES (1)").await, &["there is no table"]);
    assert_eq!(database.answer("SELECT n FROM stock").await, [["10"]]);
}

#[tokio::test]
async fn a_transaction_sees_its_own_writes_on_one_connection() {
    let database = Database::new(STOCK).await;
    let options = PostGisOptions::default().with_max_connections(NonZeroUsize::MIN);
    let context = kelir::context().with_plugin(PostGis::connect_with(&database.url, options).await.unwrap());
    let script = "BEGIN;
        DROP TABLE IF EXISTS pg.twice;
        CREATE TABLE pg.twice AS SELECT id, n * 2 AS n FROM pg.stock;
        CREATE UNIQUE INDEX ON pg.twice (id);
        INSERT INTO pg.twice SELECT id + 1, n FROM pg.twice;
        SELECT sum(n) FROM pg.twice;
        COMMIT";
    for (name, context) in placements(&context) {
        assert_eq!(query(&context, script).await.unwrap(), [["40"]], "{name}");
        assert_eq!(database.answer("SELECT count(*) FROM twice").await, [["2"]], "{name}");
    }
}

#[tokio::test]
async fn a_transaction_that_does_not_commit_leaves_nothing() {
    let database = Database::new(STOCK).await;
    let other = PostGis::connect(&database.url).await.unwrap().named("other");
    let context = database.context().await.with_plugin(other);
    context.script("CREATE TABLE kept AS SELECT 1 AS a").await.unwrap();
    let start = "BEGIN; INSERT INTO pg.stock VALUES (2); INSERT INTO kept VALUES (2); SELECT 1 INTO gone";
    context.script(&format!("{start}; ROLLBACK")).await.unwrap();
    for (end, cause) in [
        ("", "ends without COMMIT"),
        ("INSERT INTO pg.stock VALUES (1); COMMIT", "statement 5"),
        ("INSERT INTO other.stock VALUES (3); COMMIT", "one server"),
    ] {
        assert_fails(context.script(&format!("{start}; {end}")).await, &[cause, "rolled back"]);
    }
    assert_eq!(database.answer("SELECT id FROM stock").await, [["1"]]);
    assert_eq!(context.table_names(), ["kept"]);
    assert_eq!(query(&context, "TABLE kept").await.unwrap(), [["1"]]);
}

#[tokio::test]
async fn a_failed_transaction_refuses_statements_until_its_end() {
    let context = kelir::context();
    let script = "BEGIN; TABLE nowhere; SELECT 1 INTO a; COMMIT; SELECT 1 INTO b";
    let mut runner = ScriptRunner::default();
    let mut outcomes = Vec::new();
    for statement in context.parse_script(script).unwrap() {
        outcomes.push(runner.run(&context, &statement).await.is_ok());
    }
    assert_eq!(outcomes, [true, false, false, true, true]);
    assert_eq!(context.table_names(), ["b"]);
}

#[tokio::test]
async fn a_held_table_keeps_the_lengths_of_its_text() {
    let context = kelir::context();
    let script =
        "CREATE TABLE t (code char(3), name varchar(2)); INSERT INTO t VALUES ('a', 'bc  '), (NULL, 'd')";
    context.script(script).await.unwrap();
    assert_eq!(query(&context, "TABLE t ORDER BY name").await.unwrap(), [["a  ", "bc"], ["NULL", "d"]]);
    for (script, cause) in [
        ("INSERT INTO t VALUES ('abcd', '')", "too long"),
        ("INSERT INTO t (name) VALUES ('abc')", "too long"),
        ("CREATE TABLE u AS TABLE t; INSERT INTO u VALUES ('a', 'b')", "is not known"),
    ] {
        assert_fails(context.script(script).await, &[cause]);
    }
}

#[tokio::test]
async fn set_takes_only_what_holds_already() {
    let context = kelir::context();
    let script = r#"SET statement_timeout = 0; SET client_encoding = 'UTF8'; SET search_path TO "$user", public;
        SET TIME ZONE 'UTC'; SET LOCAL work_mem = '1GB'; SET standard_conforming_strings = on; SET datestyle TO DEFAULT;
        SET TIME ZONE LOCAL; SET lock_timeout = '0s'; SET xmloption = content;
        SELECT 1"#;
    assert_eq!(context.script(script).await.unwrap().len(), 1);
    for line in
        ["SET search_path = other", "SET TIME ZONE 'Asia/Tokyo'", "SET statement_timeout = 5", "SET a.b = 1"]
    {
        assert_fails(context.script(line).await, &["SET cannot change"]);
    }
}
