//! An `OR` of spatial tests, and tests that only imply a spatial condition, as searches of an index.

use kelir::Explanation;
use kelir::prelude::*;
use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};

use crate::support::{Database, events, in_memory, lattice, only, placements, platforms_of, query};

/// Points and squares on a grid of quarters, so that many distances lie exactly on a limit. Some rows come twice.
const SHAPES: &str = "
CREATE TABLE shapes AS SELECT id, nullif(id % 5, 4) AS kind,
  (ARRAY[0, 0.25, 1, 2, -1, 'NaN', NULL, 1e300]::float8[])[1 + id % 8] AS reach,
  CASE WHEN id % 29 = 0 THEN NULL WHEN id % 31 = 0 THEN ST_GeomFromText('POINT EMPTY', 4326)
    WHEN id % 3 = 0 THEN ST_MakeEnvelope(x, y, x + 0.5, y + 0.5, 4326)
    ELSE ST_Point(x, y, 4326) END::geometry(Geometry, 4326) AS geom
  FROM (SELECT id, id * 7 % 23 * 0.25 AS x, id * 11 % 19 * 0.25 AS y FROM generate_series(1, 240) id) grid;
INSERT INTO shapes SELECT * FROM shapes WHERE id % 10 = 1;
CREATE INDEX ON shapes USING gist (geom);
CREATE TABLE some_shapes AS SELECT * FROM shapes WHERE id <= 70";

/// Tests between `a.geom` and `b.geom` that imply a spatial condition.
const IMPLYING: [&str; 20] = [
    "ST_Distance(a.geom, b.geom) * 4 <= 2",
    "2 > 3 * ST_Distance(a.geom, b.geom) + 0.5",
    "ST_Distance(a.geom, b.geom) - 1 <= a.reach",
    "ST_Distance(a.geom, b.geom) / 0.5 + 1 <= a.reach",
    "ST_Distance(a.geom, b.geom) = 0",
    "ST_Distance(a.geom, b.geom) BETWEEN 0.25 AND 0.5",
    "ST_Distance(a.geom, b.geom)::int / 2 <= 0",
    "round(ST_Distance(a.geom, b.geom)) <= 0",
    "floor(ST_Distance(a.geom, b.geom)) < 1",
    "round(ST_Distance(a.geom, b.geom)::numeric, 1) <= 0.7",
    "round(ST_Distance(a.geom, b.geom)::numeric) <= a.kind",
    "ST_Distance(a.geom::geography, b.geom::geography) / 1000 BETWEEN 30 AND 70",
    "ST_Intersects(a.geom, b.geom) IS TRUE",
    "ST_Relate(a.geom, b.geom, 'T********')",
    "ST_RelateMatch(ST_Relate(a.geom, b.geom), 'F**T*****')",
    "ST_Relate(a.geom, b.geom) IN ('0FFFFF212', '0FFFFFFF2')",
    "ST_OrderingEquals(a.geom, b.geom)",
    "ST_HausdorffDistance(a.geom, b.geom) < 0.6",
    "ST_Area(ST_Intersection(a.geom, b.geom)) > 0",
    "ST_Area(ST_Intersection(a.geom, b.geom)) / nullif(ST_Area(b.geom), 0) >= 0.25",
];

/// Similar tests that can hold for geometries at any distance.
const NOT_IMPLYING: [&str; 5] = [
    "ST_Distance(a.geom, b.geom) * -1 <= -2",
    "3 - ST_Distance(a.geom, b.geom) < 1",
    "NOT ST_Distance(a.geom, b.geom) * 2 < 1",
    "ST_Relate(a.geom, b.geom, 'FF*FF****')",
    "ST_Area(ST_Intersection(a.geom, b.geom)) >= 0",
];

const BRANCHES: [&str; 8] = [
    "ST_Intersects(a.geom, b.geom)",
    "ST_DWithin(ST_Translate(a.geom, 1, 0), b.geom, 0.25)",
    "ST_Covers(a.geom, b.geom) AND a.kind = 1",
    "ST_Distance(a.geom, b.geom) < 0.5 AND b.kind > 1",
    "ST_Distance(a.geom, b.geom) * 2 <= 1 AND a.kind <> b.kind",
    "a.id = b.id + 3",
    "a.kind = b.kind AND b.id < 9",
    "b.id = 7 AND a.kind = 0",
];

async fn plan(context: &Context, sql: &str) -> Explanation {
    context.sql(sql).await.unwrap().explain().await.unwrap()
}

/// The tables of [`SHAPES`] under their own names: the small one in memory, and the large one on the server.
async fn shapes() -> (Database, Context) {
    let database = Database::new(SHAPES).await;
    let context = database.context().await;
    context.register("some_shapes", in_memory(&context, "some_shapes").await);
    context.register("shapes", context.table("pg.shapes").await.unwrap());
    (database, context)
}

async fn assert_agrees(database: &Database, context: &Context, sql: &str) {
    let expected = database.answer(sql).await;
    for (placement, context) in placements(context) {
        assert_eq!(query(&context, sql).await.unwrap(), expected, "{sql} on {placement}");
    }
}

#[tokio::test]
async fn an_implied_condition_makes_a_spatial_operator_and_changes_no_row() {
    let (database, context) = shapes().await;
    for test in IMPLYING.into_iter().chain(NOT_IMPLYING) {
        if !cfg!(feature = "geos") && (test.contains("ST_Intersection") || test.contains("ST_Hausdorff")) {
            continue;
        }
        let operators = usize::from(IMPLYING.contains(&test));
        let join =
            format!("SELECT a.id, b.id AS other FROM some_shapes a JOIN shapes b ON {test} ORDER BY 1, 2");
        assert_eq!(platforms_of(&plan(&context, &join).await, "SpatialJoin").len(), operators, "{join}");
        assert_agrees(&database, &context, &join).await;

        let against_constant = test
            .replace("a.geom", "ST_MakeEnvelope(1, 1, 2, 2, 4326)")
            .replace("a.reach", "1.5")
            .replace("a.kind", "1");
        let filter = format!("SELECT id FROM shapes b WHERE {against_constant} ORDER BY 1");
        assert_eq!(
            platforms_of(&plan(&context, &filter).await, "SpatialFilter").len(),
            operators,
            "{filter}"
        );
        assert_agrees(&database, &context, &filter).await;
    }
}

#[tokio::test]
async fn every_distance_is_less_than_a_limit_of_nan() {
    let (database, context) = shapes().await;
    for test in [
        "ST_Distance(a.geom, b.geom) < a.reach",
        "ST_Distance(a.geom, b.geom) <= a.reach + b.reach",
        "ST_Distance(a.geom, b.geom) < 'NaN'::float8",
        "a.id = 1 AND ST_Distance(ST_Point(1, 1, 4326), b.geom) <= b.reach",
        "ST_Distance(a.geom::geography, b.geom::geography) <= a.reach",
    ] {
        let sql = format!("SELECT count(*) FROM some_shapes a JOIN shapes b ON {test}");
        assert_agrees(&database, &context, &sql).await;
    }
}

#[tokio::test]
async fn a_join_on_random_branches_gives_the_rows_of_postgis() {
    let (database, context) = shapes().await;
    let mut random = StdRng::seed_from_u64(1);
    for _ in 0..6 {
        let count = random.random_range(1..=2);
        let mut branches = Vec::from_iter(BRANCHES.choose_multiple(&mut random, count).copied());
        branches
            .insert(random.random_range(0..=count), "ST_DWithin(a.geom, ST_Translate(b.geom, 0, 2), 0.25)");
        let either = branches.join(" OR ");
        let exists = format!("EXISTS (SELECT 1 FROM shapes b WHERE {either})");
        let pairs = |kind: &str| {
            format!(
                "SELECT a.id, b.id AS other FROM some_shapes a {kind} JOIN shapes b ON {either} ORDER BY 1, 2"
            )
        };
        for sql in [
            pairs("INNER"),
            pairs("LEFT"),
            pairs("RIGHT"),
            format!("SELECT count(*) FROM some_shapes a JOIN shapes b ON ({either}) AND a.id <> b.id"),
            format!("SELECT id FROM some_shapes a WHERE {exists} ORDER BY 1"),
            format!("SELECT id FROM some_shapes a WHERE NOT {exists} ORDER BY 1"),
            format!("SELECT id, ({exists})::int FROM some_shapes a ORDER BY 1"),
        ] {
            assert_agrees(&database, &context, &sql).await;
        }
    }
}

#[tokio::test]
async fn each_branch_of_a_join_searches_the_index_of_a_large_table() {
    let context = Database::new(&events(100_000)).await.context().await;
    lattice(&context, "few", 20).await;
    let either = "ST_DWithin(a.geom, b.geom, 0.5) OR ST_DWithin(ST_Translate(a.geom, 0, 1), b.geom, 1)";
    let sql = format!("SELECT count(*) FROM few a JOIN pg.events b ON {either}");
    let plan = plan(&context.clone().with_platform(PostGis::ID), &sql).await;
    let joins = plan.operators.iter().filter(|operator| operator.name == "SpatialJoin");
    let algorithms = Vec::from_iter(joins.map(|join| join.algorithm));
    assert_eq!(algorithms, [Some("the right table's index"); 2], "{plan}");
    // The second branch finds five points, or four at the edge, and among them the one that the first finds.
    assert_eq!(query(&context, &sql).await.unwrap(), [["99"]]);
}

#[tokio::test]
async fn all_branches_read_the_same_rows_of_a_volatile_input() {
    let context = kelir::context();
    lattice(&context, "many", 5000).await;
    let sql = "SELECT count(*) FROM (SELECT geom, random() AS r FROM many) a JOIN many b
        ON (ST_DWithin(a.geom, b.geom, 0.1) AND a.r < 0.5) OR (ST_Intersects(a.geom, b.geom) AND a.r >= 0.5)";
    assert_eq!(platforms_of(&plan(&context, sql).await, "SpatialJoin").len(), 2);
    assert_eq!(query(&context, sql).await.unwrap(), [["5000"]]);
}

#[tokio::test]
async fn a_filter_on_several_windows_searches_the_index_of_a_large_table() {
    let database = Database::new(&format!("{}; CREATE INDEX ON events (id)", events(100_000))).await;
    let context = database.context().await;
    let near = "ST_Distance(geom, ST_Point(5, 5, 4326)) < 2";
    let window = "ST_MakeEnvelope(4, 4, 9, 9, 4326)";
    for (predicate, algorithm) in [
        (
            format!("{near} OR (ST_Intersects(geom, {window}) AND id % 2 = 0) OR id = 77"),
            "an index for each branch",
        ),
        // The server cannot run `ST_3DIntersects`, but it can search for the boxes.
        (format!("{near} OR ST_3DIntersects(geom, {window})"), "the table's index"),
        (format!("ST_Relate(geom, {window}, 'T********')"), "the table's index"),
    ] {
        let sql = |table: &str| format!("SELECT count(*), sum(id) FROM {table} WHERE {predicate}");
        let plan = plan(&context, &sql("pg.events")).await;
        assert!(plan.operators.iter().any(|operator| operator.algorithm == Some(algorithm)), "{plan}");
        assert_eq!(only(&plan, "Scan").platform, "postgis");
        assert_eq!(query(&context, &sql("pg.events")).await.unwrap(), database.answer(&sql("events")).await);
    }
}

#[tokio::test]
async fn the_server_reads_the_matrix_of_the_pairs_that_its_index_finds() {
    let database = Database::new(SHAPES).await;
    let context = database.context().await.with_platform(PostGis::ID);
    for test in [
        "ST_Relate(a.geom, b.geom, 'T*****FF*')",
        "ST_Relate(a.geom, b.geom) = '0FFFFF212'",
        "ST_ContainsProperly(a.geom, b.geom)",
    ] {
        let sql = |schema: &str| {
            format!("SELECT count(*) FROM {schema}some_shapes a LEFT JOIN {schema}shapes b ON {test}")
        };
        assert_eq!(only(&plan(&context, &sql("pg.")).await, "SpatialJoin").platform, "postgis", "{test}");
        assert_eq!(query(&context, &sql("pg.")).await.unwrap(), database.answer(&sql("")).await, "{test}");
    }
}
