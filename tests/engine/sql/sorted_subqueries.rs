//! The order of a sorted subquery, beside PostgreSQL's own answer. There are enough rows for several batches.

use kelir::aggregates::array_agg;
use kelir::prelude::*;

use crate::support::{Database, in_memory, placements, platforms_of, query, rows};

/// `v` is unique, and its order has nothing to do with that of `id`.
const TABLE: &str =
    "CREATE TABLE t AS SELECT i::int8 AS id, (i % 7)::int8 AS k, (i * 7919 % 30011)::int8 AS v,
  ST_Point(i % 200, i / 200)::geometry(Point) AS geom FROM generate_series(1, 30000) i";

const SORTED: &str = "(SELECT id, k, geom FROM t ORDER BY v DESC) s";

async fn setup() -> (Database, Context) {
    let database = Database::new(TABLE).await;
    let context = database.context().await.with_threads(4).unwrap();
    context.register("t", in_memory(&context, "t").await);
    (database, context)
}

/// With the table here and on the server, on each placement.
async fn assert_same_rows(queries: &[String]) {
    let (database, here) = setup().await;
    let there = here.fork();
    there.register("t", there.table("pg.t").await.unwrap());
    for sql in queries {
        let expected = database.answer(sql).await;
        assert!(!expected.is_empty(), "{sql}");
        for (placement, context) in placements(&here).into_iter().chain(placements(&there)) {
            let answer =
                query(&context, sql).await.unwrap_or_else(|error| panic!("{sql} on {placement}: {error}"));
            assert!(answer == expected, "{sql} on {placement}");
        }
    }
}

#[tokio::test]
async fn the_result_and_a_limit_have_the_order_of_the_subquery() {
    assert_same_rows(&[
        format!("SELECT id FROM {SORTED}"),
        format!("SELECT id + k FROM {SORTED} WHERE k > 0"),
        format!("SELECT id FROM {SORTED} LIMIT 3"),
        format!("SELECT id * 2 FROM {SORTED} WHERE k = 3 LIMIT 4 OFFSET 2"),
        "SELECT id FROM (SELECT * FROM t ORDER BY v OFFSET 29990) u ORDER BY id".to_owned(),
        "SELECT count(DISTINCT u.id), sum(t.id) FROM (SELECT * FROM t ORDER BY v OFFSET 29990) u JOIN t USING (id)".to_owned(),
        format!("SELECT count(*) FROM t WHERE EXISTS (SELECT 1 FROM {SORTED} WHERE s.id = t.v LIMIT 1)"),
        "SELECT string_agg(id::text, ','), string_agg(v::text, ',' ORDER BY id) FROM (SELECT * FROM t WHERE id < 9 ORDER BY v) u".to_owned(),
        format!("SELECT sum(id) FROM (SELECT id * 2 AS id FROM {SORTED} OFFSET 29000) u"),
        "SELECT id + 1 FROM (SELECT id, k FROM t ORDER BY v LIMIT 29000) s WHERE k > 0".into(),
        "SELECT sum(id) FROM (SELECT id FROM (SELECT id, k FROM t ORDER BY v LIMIT 29000) s WHERE k > 0 LIMIT 20000) u".into(),
        "WITH s AS (SELECT id FROM t ORDER BY v LIMIT 50) SELECT id FROM s WHERE id > (SELECT min(id) FROM s)".into(),
    ])
    .await;
}

#[tokio::test]
async fn windows_and_distinct_on_follow_the_order_of_the_subquery() {
    let by_group = "(SELECT id, k FROM t ORDER BY k, v DESC) s";
    assert_same_rows(&[
        format!("SELECT id, row_number() OVER (), rank() OVER (), count(*) OVER () FROM {SORTED}"),
        format!("SELECT id, sum(k) OVER (ROWS 2 PRECEDING), first_value(id) OVER () FROM {SORTED} LIMIT 20"),
        format!("SELECT id, lag(id) OVER (PARTITION BY k), lead(id) OVER (PARTITION BY k) FROM {by_group} ORDER BY id"),
        format!("SELECT DISTINCT ON (k) k, id FROM {by_group} ORDER BY k"),
        format!("SELECT * FROM (SELECT DISTINCT ON (k) k, id FROM {by_group}) u ORDER BY id"),
    ])
    .await;
}

#[tokio::test]
async fn aggregates_follow_the_order_of_the_subquery() {
    let by_group = "(SELECT id, k, geom FROM t ORDER BY k, v DESC) s";
    assert_same_rows(&[
        format!("SELECT string_agg(id::text, ','), count(*) FROM {SORTED} WHERE k < 5"),
        format!("SELECT array_to_string(array_agg(id), ','), ST_AsText(ST_Collect(geom)) FROM {SORTED}"),
        format!("SELECT k, ST_AsText(ST_MakeLine(geom)), string_agg(id::text, ',') FROM {by_group} GROUP BY k ORDER BY k"),
        "SELECT string_agg(id::text, ',') FROM (SELECT id FROM t ORDER BY -v LIMIT 20000) s".into(),
    ])
    .await;
}

#[tokio::test]
async fn a_view_and_a_sorted_frame_keep_their_order_and_their_names() {
    let (database, context) = setup().await;
    context.script("CREATE VIEW ranked AS SELECT id FROM t ORDER BY v DESC").await.unwrap();
    let first = context.sql("SELECT first_value(id) FROM ranked").await.unwrap();
    assert_eq!(
        rows(&first).await.unwrap(),
        database.answer("SELECT id FROM t ORDER BY v DESC LIMIT 1").await
    );
    assert_eq!(first.collect().await.unwrap()[0].schema().field(0).name(), "first_value");

    let sorted = context.table("t").await.unwrap().sort([col("v").sort(true, false)]).unwrap();
    context.register("lists", sorted.aggregate([col("k")], [array_agg(col("id")).alias("ids")]).unwrap());
    assert_eq!(
        query(&context, "SELECT array_to_string(ids, ',') FROM lists ORDER BY k").await.unwrap(),
        database.answer("SELECT string_agg(id::text, ',' ORDER BY v) FROM t GROUP BY k ORDER BY k").await
    );
}

#[tokio::test]
async fn a_needless_sort_is_dropped_and_one_by_distance_is_a_search() {
    let (_database, context) = setup().await;
    let by_distance = "WITH s AS (SELECT id, k FROM t ORDER BY ST_Distance(geom, ST_Point(3.1, 4.2)))";
    for (sql, operator, count) in [
        (format!("SELECT k, sum(id) FROM {SORTED} GROUP BY k"), "Sort", 0),
        (format!("SELECT s.id FROM {SORTED} JOIN t ON s.id = t.v"), "Sort", 0),
        (format!("SELECT id FROM {SORTED} ORDER BY id"), "Sort", 1),
        (format!("{by_distance} SELECT id FROM s LIMIT 3"), "NearestSearch", 1),
        (format!("{by_distance} SELECT id FROM s WHERE k = 2 LIMIT 3"), "NearestSearch", 1),
    ] {
        let plan = context.sql(&sql).await.unwrap().explain().await.unwrap();
        assert_eq!(platforms_of(&plan, operator).len(), count, "{plan}");
    }
}
