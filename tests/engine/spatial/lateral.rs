//! Lateral subqueries that sort by distance: each is a kNN join, and gives PostgreSQL's rows.

use crate::support::{Database, lattice, only, placements, query, rows_agree};

/// Shops lie on a lattice, so many are equally near. One kind has fewer shops with a place than are asked for.
const TABLES: &str = "
CREATE TABLE homes AS SELECT id, id % 5 AS kind, id * 7 % 400 AS size,
  CASE WHEN id % 20 = 0 THEN NULL WHEN id % 21 = 0 THEN 'SRID=4326;POINT EMPTY'
  ELSE ST_Point(id % 13 * 1.5, id % 7 * 2, 4326) END::geometry(Point, 4326) AS geom FROM generate_series(1, 60) id;
CREATE TABLE shops AS SELECT id, CASE WHEN id % 100 < 2 THEN 3 ELSE id % 3 END AS kind, id * 37 % 401 AS size,
  CASE WHEN id % 100 = 0 THEN NULL WHEN id IN (101, 201) THEN 'SRID=4326;POINT EMPTY'
  ELSE ST_Point(id % 20, id / 20, 4326) END::geometry(Point, 4326) AS geom FROM generate_series(1, 300) id;
CREATE INDEX ON shops USING gist (geom)";

/// Each shows only what ties cannot change, or breaks them.
const SUBQUERIES: [&str; 10] = [
    "SELECT s.geom <-> h.geom AS v FROM shops s ORDER BY 1 LIMIT 3",
    "SELECT s.geom <-> h.geom AS v FROM shops s WHERE s.kind = h.kind AND s.id > 0 ORDER BY 1 LIMIT 4",
    "SELECT s.geom <-> h.geom AS v FROM shops s WHERE s.size > h.size ORDER BY 1 LIMIT 40",
    "SELECT s.id AS v FROM shops s ORDER BY s.geom <-> h.geom, s.id DESC LIMIT 2",
    "SELECT s.id + h.id AS v FROM shops s WHERE s.size > h.size ORDER BY ST_Distance(h.geom, s.geom), s.id LIMIT 1",
    "SELECT s.id AS v FROM shops s WHERE s.kind = h.kind ORDER BY s.geom <-> h.geom, s.id OFFSET 1 LIMIT 2",
    "SELECT s.id AS v FROM shops s WHERE ST_DWithin(s.geom, h.geom, 0.5) ORDER BY s.geom <-> h.geom, s.id LIMIT 1",
    "SELECT h.id AS v FROM shops s WHERE s.kind = h.kind ORDER BY s.geom <-> h.geom LIMIT 1",
    "SELECT s.geom::geography <-> h.geom::geography AS v FROM shops s ORDER BY 1 LIMIT 2",
    "SELECT ST_Distance(s.geom::geography, h.geom::geography) AS v FROM shops s ORDER BY 1 LIMIT 2",
];

#[tokio::test]
async fn a_lateral_subquery_by_distance_is_a_knn_join_on_every_platform() {
    let database = Database::new(TABLES).await;
    let context = database.context().await;
    for table in ["homes", "shops"] {
        context.register(table, context.table(&format!("pg.{table}")).await.unwrap());
    }
    for subquery in SUBQUERIES {
        for (join, on) in [("JOIN", "true"), ("LEFT JOIN", "true"), ("LEFT JOIN", "n.v = h.kind")] {
            let sql = format!(
                "SELECT h.id, n.v FROM homes h {join} LATERAL ({subquery}) n ON {on} WHERE h.id <> 7 ORDER BY 1, 2"
            );
            let expected = database.answer(&sql).await;
            for (placement, context) in placements(&context) {
                only(&context.sql(&sql).await.unwrap().explain().await.unwrap(), "NearestJoin");
                let found = query(&context, &sql).await.unwrap();
                assert!(rows_agree(&found, &expected), "{sql} on {placement}\n{found:?}\n{expected:?}");
            }
        }
    }
}

#[tokio::test]
async fn neighbours_that_do_not_fit_in_memory_give_the_same_rows() {
    let free = kelir::context();
    lattice(&free, "points", 200_000).await;
    let tight = free.clone().with_memory_limit(16 << 20).unwrap().with_threads(2).unwrap();
    let sql = "
        SELECT a.id, n.id AS other
        FROM (SELECT id, CASE WHEN id > 0 THEN ST_Point(x, y) END AS geom FROM points WHERE id % 5003 = 0) a,
        LATERAL (SELECT id FROM points b WHERE b.id % 10 > a.id % 9
                 ORDER BY ST_Point(b.x, b.y) <-> a.geom, b.id OFFSET 1 LIMIT 2) n
        ORDER BY 1, 2";
    let expected = query(&free, sql).await.unwrap();
    assert_eq!(expected.len(), 80);
    assert_eq!(query(&tight, sql).await.unwrap(), expected);
}
