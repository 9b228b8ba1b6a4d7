//! Values for which the server has no exact answer, and the query that then starts anew.

use kelir::prelude::*;
use kelir::{Error, WriteMode};

use crate::support::{Database, assert_fails, lines, platforms_of, with_warnings};

const TABLE: &str = "
CREATE TABLE t (id int, f float8, geom geometry);
INSERT INTO t VALUES
  (1, 1e308, 'GEOMETRYCOLLECTION(POINT(9 9), POLYGON((0 0, 4 0, 4 4, 0 4, 0 0)))'),
  (2, 5e-324, 'GEOMETRYCOLLECTION(POINT EMPTY, POLYGON((0 0, 4 0, 4 4, 0 0)))'),
  (3, 1, 'POLYGON((1 1, 2 1, 2 2, 1 2, 1 1))')";

const CONTAINS: &str = "SELECT a.id FROM pg.t a JOIN pg.t b ON ST_Contains(a.geom, b.geom) WHERE b.id = 3";

#[tokio::test]
async fn the_query_starts_anew_and_says_so() {
    let (database, (context, warnings)) = (Database::new(TABLE).await, with_warnings());
    let context =
        context.with_plugin(PostGis::connect(&database.url).await.unwrap()).with_platform(PostGis::ID);
    context.register(
        "names",
        context
            .read_bytes(
                "names.geojsonl",
                r#"{"type":"Feature","geometry":null,"properties":{"name":"a\u0000"}}"#,
            )
            .await
            .unwrap(),
    );
    for (sql, expected, reason) in [
        (CONTAINS, &["1", "3"][..], "relate a geometry collection"),
        ("SELECT count(*) FROM pg.t WHERE ST_DWithin(geom, 'POINT(3 1)', 0.5)", &["2"], "an empty member"),
        (
            "SELECT count(c) FROM (SELECT ST_ClusterDBSCAN(geom, 1, 2) OVER () AS c FROM pg.t)",
            &["3"],
            "an empty member",
        ),
        ("SELECT f * 4 FROM pg.t WHERE id = 1", &["inf"], "overflow"),
        ("SELECT f / 4 FROM pg.t WHERE id = 2", &["0"], "underflow"),
        ("SELECT max(length(name)) FROM names", &["2"], "zero byte"),
    ] {
        let frame = context.sql(sql).await.unwrap();
        assert_eq!(lines(&frame).await, expected, "{sql}");
        frame.analyze().await.unwrap();
        assert_eq!(warnings.try_iter().filter(|warning| warning.contains(reason)).count(), 2, "{sql}");
    }
    let plan = context.sql(CONTAINS).await.unwrap().analyze().await.unwrap();
    assert_eq!(platforms_of(&plan, "Filter"), ["postgis"], "the rest stays:\n{plan}");
    assert_ne!(platforms_of(&plan, "SpatialJoin"), ["postgis"]);
}

#[tokio::test]
async fn a_write_starts_anew_and_a_pin_does_not() {
    let database = Database::new(TABLE).await;
    let postgis = PostGis::connect(&database.url).await.unwrap();
    let context = kelir::context().with_plugin(postgis.clone()).with_platform(PostGis::ID);
    postgis.write(&context.sql(CONTAINS).await.unwrap(), "found", WriteMode::Create).await.unwrap();
    assert_eq!(database.answer("SELECT id FROM found ORDER BY id").await, [["1"], ["3"]]);

    let pinned =
        context.table("pg.t").await.unwrap().select([col("f") * lit(4.0)]).unwrap().on(PostGis::ID).unwrap();
    let outcome = pinned.collect().await;
    assert!(matches!(outcome, Err(Error::Declined(_))), "{outcome:?}");
    assert_fails(outcome, &["overflow", "the local platform can"]);
}

#[tokio::test]
async fn an_index_misses_no_collection_among_the_nearest() {
    let database = Database::new(
        "CREATE TABLE t (id int, geom geometry);
         INSERT INTO t SELECT i, ST_MakePoint(i, 1) FROM generate_series(1, 3000) i;
         INSERT INTO t VALUES (0, 'GEOMETRYCOLLECTION(POINT(0 -90),
           GEOMETRYCOLLECTION(POLYGON((-20 -20, 20 -20, 20 20, -20 20, -20 -20)), POINT(0 -80)))');
         CREATE INDEX ON t USING gist (geom); ANALYZE t",
    )
    .await;
    let context = database.context().await.with_platform(PostGis::ID);
    for (x, expected) in [(1, ["0", "1"]), (2000, ["2000", "2001"])] {
        let probe = format!("ST_Point({x}.25, 0)");
        for nearest in [
            format!("SELECT id FROM pg.t ORDER BY ST_Distance(geom, {probe}) LIMIT 2"),
            format!("SELECT id FROM (SELECT {probe} AS at) p JOIN pg.t ON ST_KNN(p.at, t.geom, 2)"),
        ] {
            let frame = context.sql(&nearest).await.unwrap();
            let mut found = lines(&frame).await;
            found.sort();
            assert_eq!(found, expected, "{nearest}");
            let plan = frame.analyze().await.unwrap().to_string();
            assert!(
                x == 1 || plan.contains("table's index"),
                "a collection far away is no obstacle:\n{plan}"
            );
        }
    }
}
