//! What the optimizer expects, beside what happens.

use kelir::prelude::*;
use kelir::{Explanation, OperatorReport};

use crate::support::{Database, events, has_transfer, in_memory, lattice, only};

#[track_caller]
fn assert_near(operator: &OperatorReport, factor: f64, plan: &Explanation) {
    let ratio = (operator.estimated_rows as f64 + 1.0) / (operator.actual_rows.unwrap() as f64 + 1.0);
    assert!(ratio.max(ratio.recip()) <= factor, "{} in\n{plan}", operator.name);
}

/// Most points lie in a thousandth of the extent, where no formula on extents would look for them.
const SKEWED: &str = "
SELECT setseed(0.1);
CREATE TABLE points AS SELECT id, CASE WHEN id % 10 = 0 THEN 'rare' ELSE 'usual' END AS kind, random() ^ 6 AS size,
  timestamp '2026-01-01' + random() * interval '10 days' AS at,
  ST_Point(random() * spread, random() * spread)::geometry(Point) AS geom
FROM generate_series(1, 30000) id, LATERAL (SELECT CASE WHEN random() < 0.8 THEN 3 ELSE 100 END + id * 0 AS spread) s;
CREATE TABLE discs AS SELECT id, ST_Buffer(geom, 0.05, 3)::geometry(Polygon) AS geom FROM points WHERE id <= 600;
CREATE TABLE roads AS SELECT id, ST_MakeLine(geom, ST_Translate(geom, 0.5, 0.5))::geometry(LineString) AS geom FROM points WHERE id <= 300";

#[tokio::test]
async fn estimates_follow_skew_and_shape() {
    let context = Database::new(SKEWED).await.context().await;
    for place in ["pg.", ""] {
        for table in ["points", "discs", "roads"] {
            context.register(table, in_memory(&context, table).await);
        }
        for (operator, from) in [
            ("SpatialJoin", "$discs a JOIN $points b ON ST_Contains(a.geom, b.geom)"),
            ("SpatialJoin", "$roads a JOIN $points b ON ST_DWithin(a.geom, b.geom, 0.02)"),
            ("SpatialJoin", "$points a JOIN $points b ON ST_DWithin(a.geom, b.geom, 0.001)"),
            (
                "SpatialJoin",
                "$points a JOIN $points b ON ST_DWithin(a.geom, b.geom, 0.03) AND a.id <> b.id AND a.at BETWEEN b.at AND b.at + INTERVAL '1 day'",
            ),
            ("SpatialFilter", "$points WHERE ST_Intersects(geom, ST_MakeEnvelope(0, 0, 1, 1))"),
            ("Filter", "$points WHERE kind = 'rare'"),
            ("Filter", "$points WHERE size > 0.5"),
        ] {
            let sql = format!("SELECT count(*) FROM {}", from.replace('$', place));
            let plan =
                context.clone().with_platform(Local::ID).sql(&sql).await.unwrap().analyze().await.unwrap();
            assert_near(only(&plan, operator), 2.0, &plan);
        }
    }
}

#[tokio::test]
async fn every_kind_of_table_has_a_size_and_shows_its_index() {
    let database = Database::new(&format!(
        "{};
         CREATE VIEW seen AS SELECT id, geom FROM events;
         CREATE TABLE globe AS SELECT id, ST_Point(id % 500 / 10.0, id / 500 / 10.0)::geography AS geom FROM events;
         CREATE INDEX ON globe USING gist (geom);
         CREATE TABLE parted (LIKE events) PARTITION BY RANGE (id);
         CREATE TABLE low PARTITION OF parted FOR VALUES FROM (0) TO (10000); CREATE TABLE high PARTITION OF parted DEFAULT;
         INSERT INTO parted TABLE events; CREATE INDEX ON low USING gist (geom); CREATE INDEX ON high USING gist (geom);
         CREATE TABLE \"a \"\"whole\" (LIKE events, huge numeric) PARTITION BY HASH (id); CREATE INDEX ON \"a \"\"whole\" USING gist (geom);
         CREATE TABLE only_part PARTITION OF \"a \"\"whole\" FOR VALUES WITH (MODULUS 1, REMAINDER 0);
         INSERT INTO \"a \"\"whole\" SELECT *, 1e400 FROM events",
        events(40_000)
    ))
    .await;
    let fresh = "CREATE TABLE fresh WITH (autovacuum_enabled = off) AS SELECT id, repeat('x', 500) AS filler, geom FROM events; CREATE INDEX ON fresh USING gist (geom)";
    database.client.batch_execute(fresh).await.unwrap();
    let postgis = PostGis::connect(&database.url).await.unwrap();
    let context = kelir::context().with_plugin(postgis.clone());
    context.register(
        "raw",
        context.source("raw", postgis.query("SELECT id, geom FROM events -- all").await.unwrap()).unwrap(),
    );

    for table in
        ["pg.events", "pg.seen", "pg.parted", r#"pg."a ""whole""#, "pg.fresh", "raw", "pg.public.globe"]
    {
        let near = if table.ends_with("globe") {
            "ST_Point(0.5, 0.5)::geography, 15000"
        } else {
            "ST_Point(5, 5), 1.1"
        };
        let frame = context
            .sql(&format!("SELECT count(id) FROM {table} WHERE ST_DWithin(geom, {near})"))
            .await
            .unwrap();
        let plan = frame.analyze().await.unwrap();
        assert_near(only(&plan, "Scan"), 1.3, &plan);
        assert_eq!(
            (only(&plan, "SpatialFilter").algorithm, only(&plan, "SpatialFilter").actual_rows),
            (Some("the table's index"), Some(5)),
            "{plan}"
        );
    }
}

#[tokio::test]
async fn an_index_counts_only_for_what_it_can_answer() {
    let copy = |method: &str| {
        format!("CREATE TABLE {method} AS TABLE events; CREATE INDEX ON {method} USING {method} (geom)")
    };
    let setup = format!(
        "{}; {}; {}; CREATE INDEX ON brin USING brin (at)",
        events(50_000),
        copy("spgist"),
        copy("brin")
    );
    let context = Database::new(&setup).await.context().await.with_platform(PostGis::ID);
    lattice(&context, "few", 5).await;
    let explain = async |sql: String| context.sql(&sql).await.unwrap().explain().await.unwrap();
    let window = |column| format!("WHERE ST_Intersects({column}, ST_MakeEnvelope(1, 1, 2, 2))");
    for (tail, operator, able) in [
        (window("geom"), "SpatialFilter", [true, true, true]),
        (window("ST_Translate(geom, 1, 1)"), "SpatialFilter", [false; 3]),
        ("JOIN few ON ST_Intersects(few.geom, t.geom)".into(), "SpatialJoin", [true, true, false]),
        ("JOIN few ON ST_KNN(few.geom, t.geom, 1)".into(), "NearestJoin", [true, false, false]),
    ] {
        for (table, is_able) in ["events", "spgist", "brin"].into_iter().zip(able) {
            let plan = explain(format!("SELECT count(*) FROM pg.{table} t {tail}")).await;
            assert_eq!(
                only(&plan, operator).algorithm.is_some_and(|name| name.ends_with("table's index")),
                is_able,
                "{plan}"
            );
        }
    }
    for (table, way) in
        [("events", "search a B-tree"), ("brin", "search a BRIN index"), ("spgist", "scan the table")]
    {
        let plan =
            explain(format!("SELECT count(*) FROM pg.{table} WHERE at < TIMESTAMP '2026-01-01 00:01:00'"))
                .await;
        assert!(has_transfer(&plan, way), "{plan}");
    }
}
