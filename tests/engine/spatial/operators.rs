//! Each spatial operator of the builder, under a strict pin on each platform, against what PostGIS
//! answers to plain SQL.

use std::time::Duration;

use kelir::geo::{Distance, Euclidean, Point};
use kelir::prelude::*;
use kelir::{Expr, PlatformId};

use crate::support::{
    Database, PLATFORMS, assert_fails, in_memory, lines, platforms_of, query, rows, rows_agree,
};

const TABLES: &str = "
SELECT setseed(0.5);
CREATE TABLE a AS SELECT id, id % 3 AS kind, random() * 2 AS reach,
  CASE WHEN id % 7 > 0 THEN timestamptz '2026-01-01' + id % 11 * interval '1 hour' END AS since,
  CASE WHEN id % 5 > 0 THEN timestamptz '2026-01-01' + (id % 11 + id % 4) * interval '1 hour' END AS until,
  CASE WHEN id % 40 > 0 THEN ST_Buffer(ST_Point(random() * 12, 50 + random() * 12, 4326), random() * 2, 2) END AS geom
FROM generate_series(1, 120) id;
CREATE TABLE b AS SELECT id, id % 4 AS kind, CASE WHEN id % 6 > 0 THEN timestamptz '2026-01-01' + id % 13 * interval '1 hour' END AS at,
  CASE WHEN id % 50 > 0 THEN ST_Point(random() * 14, 50 + random() * 14, 4326) END AS geom FROM generate_series(1, 300) id;
CREATE INDEX ON b USING gist (geom)";

async fn check(
    database: &Database,
    operator: &str,
    frame: kelir::Result<Frame>,
    shown: &[&str],
    oracle: &str,
    platforms: &[PlatformId],
) {
    let mut expected: Vec<_> = database.answer(oracle).await.iter().map(|row| row.join(" ")).collect();
    expected.sort();
    assert!(!expected.is_empty(), "{oracle}");
    for platform in platforms {
        let pinned = frame
            .clone()
            .unwrap()
            .on(platform.clone())
            .unwrap()
            .select(shown.iter().map(|name| col(*name)))
            .unwrap();
        assert_eq!(
            platforms_of(&pinned.explain().await.unwrap(), operator),
            [platform.to_string()],
            "{oracle}"
        );
        assert_eq!(lines(&pinned).await, expected, "on {platform}: {oracle}");
    }
}

#[tokio::test]
async fn joins() {
    let database = Database::new(TABLES).await;
    let context = database.context().await;
    let a = in_memory(&context, "a").await;
    let b = context.table("pg.b").await.unwrap();
    let lifetime = || Time::during(col("since"), col("until"));
    let timed = |condition: &str| {
        format!("CASE WHEN since IS NULL AND until IS NULL THEN at IS NULL ELSE {condition} END")
    };
    let during = timed("at IS NOT NULL AND tstzrange(since, until, '[]') @> at");
    let cases: Vec<(Match, String)> = vec![
        (Predicate::Contains.into(), "ST_Contains(a.geom, b.geom)".into()),
        (
            Match::within(col("reach")).and(col("a.kind").eq(col("b.kind"))),
            "ST_Distance(a.geom, b.geom) <= reach AND a.kind = b.kind".into(),
        ),
        (
            Match::within(lit(30_000)).metric(Metric::Sphere),
            "ST_DistanceSphere(a.geom, b.geom) <= 30000".into(),
        ),
        (
            Match::within(lit(30_000)).metric(Metric::Spheroid),
            "ST_Distance(a.geom::geography, b.geom::geography) <= 30000".into(),
        ),
        (
            Match::predicate(Predicate::Intersects).in_time(lifetime(), Time::at(col("at"))),
            format!("ST_Intersects(a.geom, b.geom) AND {during}"),
        ),
        (
            Match::predicate(Predicate::Contains).in_time(lifetime(), Time::at(col("at"))),
            format!("ST_Contains(a.geom, b.geom) AND {during}"),
        ),
        (
            Match::within(lit(1))
                .in_time(lifetime(), Time::at(col("at")))
                .time_gap(Duration::from_secs(3600)),
            format!(
                "ST_DWithin(a.geom, b.geom, 1) AND {}",
                timed("tstzrange(since - interval '1 hour', until + interval '1 hour', '[]') @> at")
            ),
        ),
    ];
    for (matching, on) in cases {
        for (join_type, sql) in
            [(JoinType::Inner, "JOIN"), (JoinType::Left, "LEFT JOIN"), (JoinType::Right, "RIGHT JOIN")]
        {
            let frame = a.clone().spatial_join(b.clone(), matching.clone().join_type(join_type));
            check(
                &database,
                "SpatialJoin",
                frame,
                &["a.id", "b.id"],
                &format!("SELECT a.id, b.id FROM a {sql} b ON {on}"),
                &PLATFORMS,
            )
            .await;
        }
        let full = format!(
            "SELECT a.id, b.id FROM a LEFT JOIN b ON {on} UNION SELECT a.id, b.id FROM a RIGHT JOIN b ON {on}"
        );
        let frame = a.clone().spatial_join(b.clone(), matching.clone().join_type(JoinType::Full));
        check(&database, "SpatialJoin", frame, &["a.id", "b.id"], &full, &PLATFORMS).await;
        let lone = [
            (JoinType::LeftSemi, "a", "", "b"),
            (JoinType::LeftAnti, "a", "NOT", "b"),
            (JoinType::RightSemi, "b", "", "a"),
            (JoinType::RightAnti, "b", "NOT", "a"),
        ];
        for (join_type, kept, not, other) in lone {
            let frame = a.clone().spatial_join(b.clone(), matching.clone().join_type(join_type));
            let oracle = format!("SELECT id FROM {kept} WHERE {not} EXISTS (SELECT FROM {other} WHERE {on})");
            check(&database, "SpatialJoin", frame, &["id"], &oracle, &PLATFORMS).await;
        }
    }

    let own_distance = Match::within_by(|a, b| 2.0 * Euclidean.distance(a, b), 1.0).max_distance(0.6);
    let frame = a.spatial_join(b, own_distance);
    let oracle = "SELECT a.id, b.id FROM a JOIN b ON ST_DWithin(a.geom, b.geom, 0.5)";
    check(&database, "SpatialJoin", frame.clone(), &["a.id", "b.id"], oracle, &PLATFORMS[..2]).await;
    assert_fails(frame.unwrap().on(PostGis::ID).unwrap().count().await, &["pinned to postgis"]);
}

#[tokio::test]
async fn filters_neighbours_and_clusters() {
    let database = Database::new(TABLES).await;
    let context = database.context().await;
    let a = context.table("pg.a").await.unwrap();
    let b = context.table("pg.b").await.unwrap();
    let here = || geometry(Point::new(6.0, 56.0));
    let point = "ST_Point(6, 56, 4326)";
    let noon = || Time::since(lit("2026-01-01T06:00:00Z"));
    let filters: [(&str, Match, String); 5] = [
        ("SpatialFilter", Predicate::Disjoint.into(), format!("WHERE ST_Disjoint(geom, {point})")),
        (
            "SpatialFilter",
            Match::within(lit(2e5)).metric(Metric::Spheroid),
            format!("WHERE ST_DWithin(geom::geography, {point}, 2e5)"),
        ),
        (
            "SpatialFilter",
            Match::within(lit(3)).in_time(Time::at(col("at")), noon()),
            format!("WHERE ST_DWithin(geom, {point}, 3) AND at >= '2026-01-01 06:00'"),
        ),
        ("NearestSearch", Match::nearest(7), format!("ORDER BY ST_Distance(geom, {point}) LIMIT 7")),
        (
            "NearestSearch",
            Match::nearest(99).metric(Metric::Sphere).max_distance(1e5),
            format!("WHERE ST_DistanceSphere(geom, {point}) <= 1e5"),
        ),
    ];
    for (operator, matching, tail) in filters {
        check(
            &database,
            operator,
            b.clone().spatial_filter(matching, here()),
            &["id"],
            &format!("SELECT id FROM b {tail}"),
            &PLATFORMS,
        )
        .await;
    }

    let probes = a.with_column("geom", st("ST_Centroid", [col("geom")]).unwrap()).unwrap();
    let same_kind: Expr = col("a.kind").eq(col("b.kind"));
    for (matching, distance, narrowing) in [
        (Match::nearest(3), "ST_Distance", "true"),
        (Match::nearest(3).metric(Metric::Sphere).and(same_kind), "ST_DistanceSphere", "a.kind = b.kind"),
        (Match::nearest(3).max_distance(0.5), "ST_Distance", "ST_DWithin(ST_Centroid(a.geom), b.geom, 0.5)"),
    ] {
        let oracle = format!(
            "SELECT a.id, b.id FROM a, LATERAL (SELECT id FROM b WHERE a.geom IS NOT NULL AND {narrowing} ORDER BY {distance}(ST_Centroid(a.geom), b.geom) LIMIT 3) b"
        );
        check(
            &database,
            "NearestJoin",
            probes.clone().spatial_join(b.clone(), matching),
            &["a.id", "b.id"],
            &oracle,
            &PLATFORMS,
        )
        .await;
    }

    // With two points as the least, clusters are the connected groups, whatever their numbers.
    let oracle = "SELECT min(id), count(*) FROM (SELECT *, ST_ClusterDBSCAN(geom, 1, 2) OVER (PARTITION BY kind) c FROM b) b GROUP BY kind, c ORDER BY 1";
    for platform in PLATFORMS {
        let clustered = b
            .clone()
            .dbscan("c", 1.0, 2, Metric::Planar, [col("kind")])
            .unwrap()
            .on(platform.clone())
            .unwrap();
        assert_eq!(platforms_of(&clustered.explain().await.unwrap(), "Dbscan"), [platform.to_string()]);
        context.register("clustered", clustered);
        assert_eq!(
            query(&context, "SELECT min(id), count(*) FROM clustered GROUP BY kind, c ORDER BY 1")
                .await
                .unwrap(),
            database.answer(oracle).await
        );
    }
}

#[tokio::test]
async fn large_joins_examine_few_pairs() {
    const ROWS: u64 = 100_000;
    let context = kelir::context();
    let row = |i: u64| {
        format!(
            "{i},{},{},2026-01-{:02}T{:02}:{:02}:00\n",
            (i * 7919 % 36_000) as f64 / 100.0 - 180.0,
            (i * 104_729 % 17_989) as f64 / 100.0 - 90.0,
            1 + i % 28,
            i % 23,
            i % 59
        )
    };
    context.register(
        "t",
        context
            .read_bytes("t.csv", format!("id,lon,lat,at\n{}", (0..ROWS).map(row).collect::<String>()))
            .await
            .unwrap(),
    );
    let everywhere = "ST_DWithin(a.geom, b.geom, 400)";
    for from in [
        "t a JOIN t b ON ST_DWithin(a.geom::geography, b.geom::geography, 20000)".to_owned(),
        "t a FULL JOIN t b ON ST_DWithin(a.geom, b.geom, 0.2) AND a.id < b.id".into(),
        format!(
            "t a JOIN t b ON {everywhere} AND a.at < b.at + INTERVAL '30 seconds' AND b.at < a.at + INTERVAL '30 seconds'"
        ),
        format!("t a JOIN t b ON {everywhere} AND a.id = b.id"),
        "t a, t b, t c WHERE ST_DWithin(a.geom, c.geom, 0.1) AND ST_DWithin(b.geom, c.geom, 0.1)".into(),
    ] {
        for platform in [Local::ID, DataFusion::ID] {
            let plan = context
                .clone()
                .with_platform(platform)
                .sql(&format!("SELECT count(*) FROM {from}"))
                .await
                .unwrap()
                .analyze()
                .await
                .unwrap();
            let candidates: u64 =
                plan.operators.iter().filter_map(|operator| operator.counters.get("candidates")).sum();
            assert!(
                (ROWS..ROWS * ROWS / 100).contains(&candidates) && platforms_of(&plan, "Join").is_empty(),
                "{plan}"
            );
        }
    }
}

/// The kinds of query in SpatialBench, each as PostGIS answers it.
#[tokio::test]
async fn analytical_queries() {
    let database = Database::new(TABLES).await;
    let context = database.context().await;
    context.register("a", in_memory(&context, "a").await);
    context.register("b", context.table("pg.b").await.unwrap());
    for sql in [
        "SELECT b.kind, floor(extract(epoch FROM avg(b.at - a.since))) FROM a JOIN b ON ST_Contains(a.geom, b.geom) GROUP BY b.kind ORDER BY 1",
        "SELECT extract(hour FROM date_trunc('hour', at)) AS h, count(*) FROM b WHERE ST_DWithin(geom, ST_Point(6, 56, 4326), 5) GROUP BY h ORDER BY h",
        "SELECT count(*), avg(ST_X(geom)) FROM b WHERE ST_Intersects(geom, (SELECT geom FROM a ORDER BY reach DESC LIMIT 1))",
        "SELECT a.id, count(*) FROM a JOIN (SELECT geom FROM b ORDER BY id DESC LIMIT 40) t ON ST_Within(t.geom, a.geom) GROUP BY a.id ORDER BY 2 DESC, 1",
        "SELECT kind, ST_Area(ST_ConvexHull(ST_Collect(geom))) FROM b GROUP BY kind ORDER BY kind",
        #[cfg(feature = "geos")]
        "SELECT x.id, y.id, ST_Area(ST_Intersection(x.geom, y.geom)) / ST_Area(x.geom) FROM a x JOIN a y ON x.id < y.id AND ST_Intersects(x.geom, y.geom) ORDER BY 1, 2",
        "SELECT count(*) FROM b JOIN a x ON ST_Within(b.geom, x.geom) JOIN a y ON ST_Within(ST_Translate(b.geom, 1, 1), y.geom) WHERE x.id <> y.id",
    ] {
        let expected = database.answer(sql).await;
        for (placement, context) in crate::support::placements(&context) {
            let found = rows(&context.sql(sql).await.unwrap())
                .await
                .unwrap_or_else(|error| panic!("on {placement}: {sql}: {error}"));
            assert!(rows_agree(&found, &expected), "on {placement}: {sql}\n{found:?}\n{expected:?}");
        }
    }
}
