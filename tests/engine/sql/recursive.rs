//! Recursive queries over tables, and those that do not end. `tests/dialect/recursive.sql` has their other cases.

use crate::support::{Database, assert_fails, in_memory, only, placements, query};

/// Segments in chains of 20, in which each touches the next.
const SETUP: &str = "CREATE TABLE rivers AS SELECT i AS id,
    ST_MakeLine(ST_Point(i % 20, i / 20, 4326), ST_Point(i % 20 + 1, i / 20, 4326))::geometry(LineString, 4326) AS geom
  FROM generate_series(0, 399) i;
  CREATE INDEX ON rivers USING gist (geom)";

const NETWORK: &str = "WITH RECURSIVE net(id, geom) AS (SELECT id, geom FROM rivers WHERE id = 45
  UNION SELECT r.id, r.geom FROM rivers r JOIN net ON ST_Intersects(r.geom, net.geom))
  SELECT count(*), min(id), max(id), min(ST_SRID(geom)) FROM net";

const ENDLESS: &str = "WITH RECURSIVE t(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM t)";

#[tokio::test]
async fn a_network_is_followed_on_every_platform() {
    let database = Database::new(SETUP).await;
    let here = database.context().await;
    let there = here.fork();
    here.register("rivers", in_memory(&here, "rivers").await);
    there.register("rivers", there.table("pg.rivers").await.unwrap());
    let limited = format!("{ENDLESS} SELECT n * 2 FROM t WHERE n > 2 LIMIT 3");
    for sql in [NETWORK, limited.as_str()] {
        let expected = database.answer(sql).await;
        for (placement, context) in placements(&here).into_iter().chain(placements(&there)) {
            assert_eq!(query(&context, sql).await.as_ref(), Ok(&expected), "{sql} on {placement}");
        }
    }
}

#[tokio::test]
async fn an_endless_recursion_is_explained_but_fails_under_a_memory_limit() {
    let context = kelir::context().with_memory_limit(1 << 20).unwrap();
    let sql = format!("{ENDLESS} SELECT count(*) FROM t");
    let plan = context.sql(&sql).await.unwrap().explain().await.unwrap();
    assert_eq!(only(&plan, "Recursion").actual_rows, None);
    assert_fails(query(&context, &sql).await, &["recursive query", "memory limit of 1 MB"]);
}

#[tokio::test]
async fn both_terms_need_the_same_crs() {
    let sql = "WITH RECURSIVE t(n, geom) AS (SELECT 1, ST_Point(1, 2, 4326)
      UNION ALL SELECT n + 1, ST_Transform(geom, 3857) FROM t WHERE n < 3) SELECT n FROM t";
    assert_fails(query(&kelir::context(), sql).await, &["two coordinate reference systems"]);
}
