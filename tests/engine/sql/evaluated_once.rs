//! A CTE is evaluated once, and each call of a volatile function by itself. PostgreSQL gives the answers.

use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering::Relaxed};

use kelir::functions::expr_fn::uuid;
use kelir::prelude::*;

use crate::support::{Database, in_memory, lattice, lines, placements, platforms_of, query};

/// PostgreSQL has no `uuid()` of its own.
const SETUP: &str =
    "CREATE FUNCTION uuid() RETURNS text VOLATILE LANGUAGE sql AS 'SELECT gen_random_uuid()::text';
  CREATE TABLE x AS SELECT i::int8 AS id, (i % 7)::int8 AS k FROM generate_series(1, 2000) i;
  CREATE VIEW served AS SELECT id, uuid() AS \"Tag\" FROM x";

const VIEW: &str = "CREATE VIEW tagged AS WITH t AS (SELECT id, uuid() AS u FROM x)
  SELECT a.id, a.u FROM t a JOIN t b ON a.u = b.u";

/// Each query has one answer, whatever numbers are drawn.
async fn assert_same_rows(queries: &[&str]) {
    let database = Database::new(&format!("{SETUP}; {VIEW}")).await;
    let here = database.context().await.with_threads(4).unwrap();
    here.register("served", here.table("pg.served").await.unwrap());
    let there = here.fork();
    here.register("x", in_memory(&here, "x").await);
    there.register("x", there.table("pg.x").await.unwrap());
    for context in [&here, &there] {
        context.script(VIEW).await.unwrap();
    }
    for sql in queries {
        let expected = database.answer(sql).await;
        for (placement, context) in placements(&here).into_iter().chain(placements(&there)) {
            assert_eq!(query(&context, sql).await.as_ref(), Ok(&expected), "{sql} on {placement}");
        }
    }
}

#[tokio::test]
async fn a_cte_has_the_same_rows_for_all_its_readers() {
    assert_same_rows(&[
        "WITH t AS (SELECT id, random() r FROM x) SELECT count(a.id) FROM t a JOIN t b ON a.r = b.r",
        "WITH t AS (SELECT id, k, uuid() u FROM x) SELECT count(*) FROM t a JOIN t b ON a.u = b.u WHERE a.id > 500 AND b.k = 1",
        "WITH t AS (SELECT id, random() r FROM x) SELECT count(id) FROM t WHERE r = (SELECT max(r) FROM t)",
        "WITH t AS (SELECT id, uuid() u FROM x) SELECT count(id) FROM t WHERE u IN (SELECT u FROM t WHERE id <= 30)",
        "WITH t AS (SELECT id, k FROM x WHERE random() < 0.5) SELECT count(k) FROM t a WHERE NOT EXISTS (SELECT 1 FROM t b WHERE b.id = a.id)",
        "WITH t AS (SELECT id, k FROM x ORDER BY random() LIMIT 40) SELECT count(a.k) FROM t a JOIN t b ON a.id = b.id",
        "WITH t AS (SELECT id, k FROM x ORDER BY k LIMIT 40) SELECT count(a.k) FROM t a JOIN t b ON a.id = b.id",
        "WITH t AS (SELECT DISTINCT ON (k) k, id FROM x ORDER BY k, random()) SELECT count(a.k) FROM t a JOIN t b ON a.id = b.id",
        "WITH t AS (SELECT id, k, row_number() OVER (ORDER BY random()) n FROM x) SELECT count(a.k) FROM t a JOIN t b ON a.n = b.n AND a.id = b.id",
        "WITH t AS (SELECT id, uuid() u FROM x), s AS (SELECT id, u, uuid() w FROM t)
         SELECT count(a.id) FROM s a JOIN s b ON a.w = b.w JOIN t c ON c.u = b.u",
        "WITH t AS (SELECT * FROM served) SELECT count(a.id) FROM t a JOIN t b ON a.\"Tag\" = b.\"Tag\" WHERE b.id < 100",
        "WITH t AS (SELECT id, (SELECT max(random()) FROM x y WHERE y.id = x.id) r FROM x) SELECT count(a.id) FROM t a JOIN t b ON a.r = b.r",
    ])
    .await;
}

#[tokio::test]
async fn separate_calls_are_not_merged() {
    assert_same_rows(&[
        "SELECT count(DISTINCT u) FROM (SELECT uuid() u FROM x UNION ALL SELECT uuid() u FROM x) s",
        "SELECT count(DISTINCT u) FROM (SELECT u FROM tagged UNION ALL SELECT u FROM tagged) s",
        "SELECT count(*) FROM served a JOIN served b ON a.\"Tag\" = b.\"Tag\"",
        "SELECT count(*) FROM x WHERE (SELECT uuid()) = (SELECT uuid())",
        "SELECT count(*) FROM (SELECT max(uuid()) a, max(uuid()) b FROM x) s WHERE a = b",
    ])
    .await;
}

#[tokio::test]
async fn a_volatile_call_is_neither_copied_nor_moved() {
    assert_same_rows(&[
        "SELECT count(*) FROM (SELECT r a, r b FROM (SELECT random() r FROM x) s) u WHERE a = b",
        "SELECT min(r) FROM (SELECT floor(random() * 3)::bigint r FROM x) s WHERE r > 1",
        "SELECT r FROM (SELECT floor(random() * 3)::bigint r FROM x GROUP BY floor(random() * 3)::bigint) s WHERE r = 1",
        "SELECT count(b), count(DISTINCT b) FROM (SELECT DISTINCT ON (b) floor(random() * 20)::bigint b FROM x) s",
        "SELECT count(c) FROM (SELECT coalesce(nullif(floor(random() * 2)::bigint, 0), 5) c FROM x) s",
        "SELECT count(*) FROM x WHERE CASE WHEN random() < 0.5 THEN id > 0 ELSE k >= 0 END",
        // Dropping rows of the input instead would leave smaller groups, or all of a row's pairs or none.
        "SELECT min(n) FROM (SELECT id % 100, count(*) n FROM x GROUP BY 1 HAVING random() < 0.5) s",
        "SELECT count(DISTINCT a.id) FROM x a JOIN x b ON a.k = b.k AND random() < 0.5 WHERE a.id <= 100",
        "SELECT count(DISTINCT a.id) FROM x a JOIN x b ON a.k = b.k WHERE random() < 0.5 AND a.id <= 100",
    ])
    .await;
}

#[tokio::test]
async fn a_frame_that_is_used_twice_runs_once() {
    let context = kelir::context();
    lattice(&context, "points", 1000).await;
    let points = context.table("points").await.unwrap();
    let calls = Arc::new(AtomicI64::new(0));
    let counter = calls.clone();
    let numbered = points.clone().map("n", [col("id")], move |_: i64| counter.fetch_add(1, Relaxed)).unwrap();
    let some = numbered.clone().filter(col("id").lt(lit(10))).unwrap();
    let pairs = some.join(numbered, JoinType::Inner, col("points.n").eq(col("right.n"))).unwrap();
    assert_eq!(pairs.count().await, Ok(10));
    assert_eq!(calls.load(Relaxed), 1000);

    let tagged = || points.clone().select([uuid().alias("u")]).unwrap();
    let mut tags = lines(&tagged().union(tagged()).unwrap()).await;
    tags.dedup();
    assert_eq!(tags.len(), 2000);
}

#[tokio::test]
async fn only_what_could_differ_loses_its_pushdowns() {
    let context = kelir::context();
    lattice(&context, "points", 1000).await;
    let readers = "SELECT a.id FROM t a JOIN t b ON a.id = b.id WHERE a.x < 5";
    for (cte, operator, count) in [
        ("SELECT id, x FROM points", "Scan", 2),
        ("SELECT id, x, y FROM points ORDER BY x LIMIT 50", "Sort", 1),
        ("SELECT id, x, ST_ClusterDBSCAN(geom, 1, 2) OVER () AS c FROM points", "Dbscan", 1),
        ("SELECT p.id, q.x FROM points p JOIN points q ON ST_KNN(p.geom, q.geom, 2)", "NearestJoin", 1),
    ] {
        let plan =
            context.sql(&format!("WITH t AS ({cte}) {readers}")).await.unwrap().explain().await.unwrap();
        assert_eq!(platforms_of(&plan, operator).len(), count, "{plan}");
    }
}
