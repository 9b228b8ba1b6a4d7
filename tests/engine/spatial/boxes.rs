//! The operators that compare boxes, as joins and as filters.

use kelir::prelude::*;

use crate::support::{Database, in_memory, only, placements, query};

/// Neighbours along x are closer together than a `real` can tell, so only their rounded boxes meet.
const TABLES: &str = "
CREATE TABLE spots AS SELECT id, CASE WHEN id % 30 = 0 THEN NULL WHEN id % 31 = 0 THEN 'POINT EMPTY'
  WHEN id % 4 = 0 THEN ST_MakeEnvelope(1 + id % 9 * 5e-8, id % 5, 2, id % 5 + id % 3)
  ELSE ST_Point(1 + id % 9 * 5e-8, id % 5) END AS geom FROM generate_series(1, 150) id;
CREATE INDEX ON spots USING gist (geom);
CREATE TABLE unindexed AS SELECT * FROM spots";

#[tokio::test]
async fn box_operators_are_spatial_joins_and_filters_with_the_rows_of_postgis() {
    let database = Database::new(TABLES).await;
    let context = database.context().await;
    context.register("here", in_memory(&context, "spots").await);
    for operator in ["&&", "~", "@", "~="] {
        // PostGIS versions disagree on whether a box contains an empty one.
        let kept = if matches!(operator, "~" | "@") {
            "AND NOT ST_IsEmpty(a.geom) AND NOT ST_IsEmpty(b.geom)"
        } else {
            ""
        };
        let join = |left: &str, right: &str, rest: &str| {
            format!(
                "SELECT a.id, b.id AS other FROM {left} a LEFT JOIN {right} b ON a.geom {operator} b.geom {rest} ORDER BY 1, 2"
            )
        };
        let filter = |table: &str| {
            format!(
                "SELECT id FROM {table} WHERE ST_Point(1.00000007, 2) {operator} geom AND NOT ST_IsEmpty(geom) ORDER BY 1"
            )
        };
        for (name, sql, oracle) in [
            ("SpatialJoin", join("here", "pg.spots", ""), join("unindexed", "unindexed", kept)),
            ("SpatialFilter", filter("pg.spots"), filter("unindexed")),
        ] {
            let expected = database.answer(&oracle).await;
            for (placement, context) in placements(&context) {
                only(&context.sql(&sql).await.unwrap().explain().await.unwrap(), name);
                assert_eq!(query(&context, &sql).await.unwrap(), expected, "{sql} on {placement}");
            }
        }
    }
}

#[tokio::test]
async fn a_sort_by_the_distance_operator_is_a_nearest_search() {
    let database = Database::new(TABLES).await;
    let context = database.context().await.with_platform(PostGis::ID);
    let sql = "SELECT id FROM pg.spots ORDER BY geom <-> 'POINT(0 0)' LIMIT 3";
    let plan = context.sql(sql).await.unwrap().explain().await.unwrap();
    assert_eq!(only(&plan, "NearestSearch").platform, "postgis");
}
