//! Distances in metres and windows in another CRS, through a plain index and a file's statistics.

use kelir::prelude::*;
use kelir::{Explanation, ParquetWriter, Profile};

use crate::support::{Database, assert_fails, in_memory, lines, query};

/// Points that crowd at the poles, some of them whole turns away; lines and polygons from those, of any width; and
/// probes of each kind. Each has rows with no place.
const WORLD: &str = "
    SELECT setseed(0.5);
    CREATE TABLE places AS SELECT id, (random() - 0.5) * CASE WHEN id % 31 = 0 THEN 1500 ELSE 360 END AS x,
      90 * sin((random() - 0.5) * pi()) AS y, 10 ^ (random() * 3.4 - 1) AS size FROM generate_series(1, 1500) id;
    CREATE TABLE points AS SELECT id, ST_Point(x, y, 4326)::geometry(Point, 4326) AS geom FROM places;
    INSERT INTO points VALUES (-1, NULL), (-2, 'SRID=4326;POINT EMPTY'), (-3, 'SRID=4326;POINT(180 90)');
    CREATE TABLE shapes AS SELECT id, (CASE WHEN id % 2 = 0 THEN ST_MakeEnvelope(x, y * 0.98, east, y, 4326)
        ELSE ST_MakeLine(ST_Point(x, y, 4326), ST_Point(east, y, 4326)) END)::geometry(Geometry, 4326) AS geom
      FROM (SELECT *, least(x + size / (2 - id % 2), 190) AS east FROM places WHERE abs(x) <= 180 AND id < 500) p;
    INSERT INTO shapes VALUES (-1, NULL), (-2, 'SRID=4326;POLYGON EMPTY');
    CREATE TABLE probes AS SELECT id, (abs(id) % 7 * 1e5)::float8 AS reach, geom FROM (
      SELECT id, ST_Translate(geom, 0.3, 0)::geometry(Point, 4326) AS geom FROM points WHERE id < 40) p;
    CREATE INDEX ON points USING gist (geom); CREATE INDEX ON shapes USING gist (geom)";

/// On the server, where any way but a table's index is too costly.
fn by_index(context: &Context) -> Context {
    let costly = [
        "spatial.postgis.loop.pair",
        "spatial.postgis.index.row",
        "spatial.postgis.filter.row",
        "postgis.scan.row",
    ];
    let profile = costly.into_iter().fold(Profile::default(), |all, quantity| all.with_weight(quantity, 1e3));
    context.clone().with_platform(PostGis::ID).with_profile(profile)
}

fn has_algorithm(plan: &Explanation, part: &str) -> bool {
    plan.operators.iter().any(|operator| operator.algorithm.is_some_and(|name| name.contains(part)))
}

#[tokio::test]
async fn widened_boxes_lose_no_row() {
    let database = Database::new(WORLD).await;
    let context = database.context().await;
    let near = "ST_DWithin(a.geom::geography, b.geom::geography, a.reach)";
    let nearest = "ORDER BY ST_Distance(a.geom::geography, b.geom::geography), b.id";
    for table in ["pg.points", "pg.shapes"] {
        for sql in [
            format!("SELECT id FROM {table} WHERE ST_DWithinSphere(geom, ST_Point(179.9, 70, 4326), 9e5)"),
            format!("SELECT id FROM {table} WHERE ST_DistanceSphere(geom, ST_Point(0, -89, 4326)) < 3e5"),
            format!(
                "SELECT id FROM {table} ORDER BY ST_DistanceSphere(geom, ST_Point(-180, 80, 4326)) LIMIT 5"
            ),
            format!("SELECT a.id, b.id FROM pg.probes a JOIN {table} b ON {near} AND a.id <> b.id"),
            format!("SELECT a.id, b.id FROM pg.probes a LEFT JOIN {table} b ON {near}"),
            format!("SELECT id FROM pg.probes a WHERE EXISTS (SELECT 1 FROM {table} b WHERE {near})"),
            format!("SELECT id FROM pg.probes a WHERE NOT EXISTS (SELECT 1 FROM {table} b WHERE {near})"),
            format!(
                "SELECT a.id, n.id FROM pg.probes a, LATERAL (SELECT id FROM {table} b {nearest} LIMIT 3) n"
            ),
        ] {
            let frame = by_index(&context).sql(&sql).await.unwrap();
            let plan = frame.explain().await.unwrap();
            assert!(has_algorithm(&plan, "by widened boxes"), "{sql}\n{plan}");
            let here = context.clone().with_platform(Local::ID).sql(&sql).await.unwrap();
            assert_eq!(lines(&frame).await, lines(&here).await, "{sql}");
        }
    }
}

#[tokio::test]
async fn a_latitude_beyond_a_pole_is_still_an_error() {
    let setup = format!("{WORLD}; INSERT INTO points VALUES (0, ST_Point(11, 100, 4326))");
    let context = by_index(&Database::new(&setup).await.context().await);
    let sql = "SELECT id FROM pg.points WHERE ST_DWithinSphere(geom, ST_Point(50, 0, 4326), 10)";
    assert_fails(query(&context, sql).await, &["latitude from -90 to 90"]);
}

/// 40,000 points in rows from south to north, and three places among them.
const ALPS: &str = "
    CREATE TABLE points AS SELECT i AS id, ST_Point(7 + i % 200 / 50.0, 45 + i / 200 / 50.0, 4326)::geometry(Point, 4326) AS geom
      FROM generate_series(0, 39999) i;
    CREATE INDEX ON points USING gist (geom);
    CREATE TABLE few AS SELECT * FROM points WHERE id IN (30050, 30100, 30750)";

/// Each reads `t`, and perhaps `few`.
const SELECTIVE: [&str; 5] = [
    "SELECT id FROM t WHERE ST_DWithin(geom::geography, ST_Point(9, 48, 4326)::geography, 5000)",
    "SELECT id FROM t WHERE ST_Intersects(ST_Transform(geom, 3857), ST_MakeEnvelope(1e6, 61e5, 101e4, 611e4, 3857))",
    "SELECT id FROM t WHERE ST_DWithin(ST_Transform(geom, 32632), ST_Point(5e5, 532e4, 32632), 5000)",
    "SELECT t.id FROM few JOIN t ON ST_DWithin(few.geom::geography, t.geom::geography, 5000)",
    "SELECT t.id FROM few JOIN t ON ST_DWithin(ST_Transform(few.geom, 32632), ST_Transform(t.geom, 32632), 5000)",
];

/// The server's own answer to one of those.
async fn expected(database: &Database, sql: &str) -> Vec<String> {
    let mut ids = database.answer(&format!("WITH t AS (TABLE points) {sql}")).await.concat();
    assert!(!ids.is_empty(), "{sql}");
    ids.sort();
    ids
}

#[tokio::test]
async fn a_table_is_searched_and_not_fetched() {
    let database = Database::new(ALPS).await;
    let context = database.context().await;
    context.register("t", context.table("pg.points").await.unwrap());
    context.register("few", in_memory(&context, "few").await);
    for sql in SELECTIVE {
        let frame = context.sql(sql).await.unwrap();
        let plan = frame.explain().await.unwrap();
        assert!(has_algorithm(&plan, "table's index"), "{sql}\n{plan}");
        assert_eq!(lines(&frame).await, expected(&database, sql).await, "{sql}");
    }
}

#[tokio::test]
async fn row_groups_are_skipped() {
    let database = Database::new(ALPS).await;
    let context = database.context().await;
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("points.parquet");
    let points = context.sql("SELECT * FROM pg.points ORDER BY id").await.unwrap();
    let mut writer =
        ParquetWriter::new(std::fs::File::create(&file).unwrap(), &points.schema().unwrap()).unwrap();
    for batch in points.collect().await.unwrap() {
        for first in (0..batch.num_rows()).step_by(2000) {
            writer.write(&batch.slice(first, (batch.num_rows() - first).min(2000))).unwrap();
            writer.end_row_group().unwrap();
        }
    }
    writer.finish().unwrap();
    context.register("t", context.read(&file).await.unwrap());
    context.register("few", in_memory(&context, "few").await);
    for sql in SELECTIVE {
        let frame = context.sql(sql).await.unwrap();
        let plan = frame.analyze().await.unwrap();
        let skipped =
            plan.operators.iter().filter_map(|operator| operator.counters.get("parts skipped")).max();
        assert!(skipped.is_some_and(|&parts| parts >= 15), "{sql}\n{plan}");
        assert_eq!(lines(&frame).await, expected(&database, sql).await, "{sql}");
    }
}
