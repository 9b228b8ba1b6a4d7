//! Values for which the server has no exact answer, and the query that then starts anew.

use kelir::prelude::*;
use kelir::{Error, WriteMode};

use crate::support::{Database, assert_fails, lines, only, placements, platforms_of, with_warnings};

const TABLE: &str = "
CREATE TABLE t (id int, f float8, geom geometry);
INSERT INTO t VALUES
  (1, 1e308, 'GEOMETRYCOLLECTION(POINT(9 9), POLYGON((0 0, 4 0, 4 4, 0 4, 0 0)))'),
  (2, 5e-324, 'GEOMETRYCOLLECTION(POINT EMPTY, POLYGON((0 0, 4 0, 4 4, 0 0)))'),
  (3, 1, 'POLYGON((1 1, 2 1, 2 2, 1 2, 1 1))')";

const CONTAINS: &str = "SELECT a.id FROM pg.t a JOIN pg.t b ON ST_Contains(a.geom, b.geom) WHERE b.id = 3";

#[tokio::test]
async fn the_query_starts_anew_and_says_so() {
    let database = Database::new(TABLE).await;
    let (context, warnings) = with_warnings();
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
    assert_fails(outcome, &["overflow", "no plan without"]);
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

/// Each query gives `expected` on every platform. A crash would also end the test's own connection.
async fn assert_everywhere(database: &Database, context: &Context, queries: &[(&str, &[&str])]) {
    for (platform, context) in placements(context) {
        for (sql, expected) in queries {
            assert_eq!(lines(&context.sql(sql).await.unwrap()).await, *expected, "{sql} on {platform}");
        }
    }
    assert_eq!(database.answer("SELECT 1").await, [["1"]]);
}

#[tokio::test]
async fn an_empty_member_neither_crashes_the_server_nor_hides_a_row() {
    let database = Database::new(
        "CREATE TABLE zones AS SELECT i AS id, ST_MakeEnvelope(i * 5, 0, i * 5 + 5, 5)::geometry(Polygon) AS geom
           FROM generate_series(0, 9000) i;
         CREATE TABLE lines (id int, geom geometry(MultiLineString, 4326), geog geography(MultiLineString));
         INSERT INTO lines SELECT i, ST_Multi(ST_MakeLine(ST_Point(50, i / 100.0, 4326), ST_Point(51, i / 100.0, 4326)))
           FROM generate_series(2, 3000) i;
         INSERT INTO lines VALUES (1, 'SRID=4326;MULTILINESTRING(EMPTY, (1 1, 2 2))');
         UPDATE lines SET geog = geom;
         CREATE INDEX ON zones USING gist (geom);
         CREATE INDEX ON lines USING gist (geom);
         CREATE INDEX ON lines USING gist (geog)",
    )
    .await;
    let context = database.context().await;
    let file = "id,geom\n1,\"MULTILINESTRING(EMPTY,(1 1,2 2))\"\n2,\"MULTIPOINT(EMPTY,6 1)\"\n";
    context.register("file", context.read_bytes("file.csv", file).await.unwrap());
    let window = "SELECT id FROM pg.lines WHERE ST_Within(geom, ST_MakeEnvelope(0, 0, 5, 5))";
    let queries: [(&str, &[&str]); _] = [
        ("SELECT f.id, z.id FROM file f JOIN pg.zones z ON ST_Within(f.geom, z.geom)", &["1 0", "2 1"]),
        ("SELECT l.id FROM pg.lines l JOIN pg.zones z ON ST_Contains(z.geom, l.geom) WHERE z.id = 0", &["1"]),
        ("SELECT id FROM pg.zones WHERE ST_Contains(geom, 'MULTILINESTRING(EMPTY,(1 1,2 2))')", &["0"]),
        (window, &["1"]),
        ("SELECT id FROM pg.lines WHERE ST_DWithin(geom, 'POINT(1 0)', 1)", &["1"]),
        ("SELECT ST_Distance(geom, 'POINT(1 0)') FROM pg.lines WHERE id = 1", &["1"]),
        ("SELECT id FROM pg.lines WHERE ST_DWithin(geog, 'POINT(1 0)'::geography, 120000)", &["1"]),
        ("SELECT id FROM pg.lines ORDER BY ST_Distance(geom, 'POINT(0 0)') LIMIT 1", &["1"]),
        (
            "SELECT l.id FROM (SELECT ST_Point(52, 0) AS at) p JOIN pg.lines l ON ST_KNN(p.at, l.geog, 1)",
            &["2"],
        ),
        (
            "SELECT l.id FROM (SELECT ST_Point(0, 0) AS at) p JOIN pg.lines l ON ST_KNN(p.at, l.geog, 1)",
            &["1"],
        ),
    ];
    assert_everywhere(&database, &context, &queries).await;

    let plan = context.sql(window).await.unwrap().analyze().await.unwrap();
    assert_eq!(platforms_of(&plan, "SpatialFilter"), ["postgis"], "it is no reason to decline:\n{plan}");
}

#[tokio::test]
async fn rings_that_touch_between_vertices_and_invalid_shapes_get_one_answer() {
    let database = Database::new(
        "CREATE TABLE t (id int, geom geometry(MultiPolygon));
         INSERT INTO t VALUES (1, 'MULTIPOLYGON(((0 0,4 0,4 4,0 4,0 0),(2 0,3 1,1 1,2 0)))');
         CREATE TABLE overlapping (id int, geom geometry(MultiPolygon));
         INSERT INTO overlapping VALUES (1, 'MULTIPOLYGON(((0 0,4 0,4 4,0 4,0 0)),((2 2,6 2,6 6,2 6,2 2)))');
         CREATE TABLE lines AS SELECT i AS id, 'LINESTRING(1 0,3 0)'::geometry(LineString) AS geom FROM generate_series(1, 3) i",
    )
    .await;
    let queries: [(&str, &[&str]); _] = [
        ("SELECT id FROM pg.t WHERE ST_Contains(geom, 'LINESTRING(1 0,3 0)')", &[]),
        ("SELECT l.id FROM pg.t JOIN pg.lines l ON ST_Touches(t.geom, l.geom)", &["1", "2", "3"]),
        ("SELECT l.id FROM pg.t JOIN pg.lines l ON ST_Within(l.geom, t.geom)", &[]),
        ("SELECT id FROM pg.overlapping WHERE ST_Intersects(geom, 'LINESTRING(3 3,3.5 3.2,9 9)')", &["1"]),
        ("SELECT ST_Touches(geom, 'POINT(3 3)') FROM pg.overlapping", &["false"]),
        (
            "SELECT l.id FROM pg.overlapping o JOIN pg.lines l ON ST_Disjoint(o.geom, ST_Point(3, 2 + l.id / 2.0))",
            &[],
        ),
    ];
    assert_everywhere(&database, &database.context().await, &queries).await;
}

#[tokio::test]
async fn a_value_that_is_declined_after_many_rows_costs_none_and_repeats_none() {
    let database = Database::new(
        "CREATE TABLE t AS SELECT i AS id, CASE WHEN i = 40000 THEN 1e308::float8 ELSE 1 END AS f,
           CASE WHEN i = 40000 THEN 'GEOMETRYCOLLECTION(POINT(1 1))' ELSE ST_Point(1 + i % 20 * 10, 1) END AS geom
         FROM generate_series(1, 40000) i;
         CREATE INDEX ON t USING gist (geom)",
    )
    .await;
    let context = database.context().await.with_platform(PostGis::ID).with_memory_limit(8 << 20).unwrap();
    for (sql, rows) in [
        ("SELECT id FROM pg.t WHERE ST_Within(geom, ST_MakeEnvelope(0, 0, 95, 5))", 20_000),
        ("SELECT id, f * 10 FROM pg.t", 40_000),
    ] {
        let mut found = lines(&context.sql(sql).await.unwrap()).await;
        assert_eq!(found.len(), rows, "{sql}");
        found.dedup();
        assert_eq!(found.len(), rows, "{sql}");
    }

    // The server still filters by its index, and only the exact test runs here.
    let narrow = "SELECT id FROM pg.t WHERE ST_Within(geom, ST_MakeEnvelope(0, 0, 5, 5))";
    let plan = context.sql(narrow).await.unwrap().analyze().await.unwrap();
    assert_eq!(only(&plan, "Filter").actual_rows, Some(2000), "{plan}");
    assert_eq!(platforms_of(&plan, "Filter"), ["postgis"], "{plan}");
    assert_ne!(platforms_of(&plan, "SpatialFilter"), ["postgis"], "{plan}");
}

#[tokio::test]
async fn nested_functions_give_a_statement_that_grows_only_with_the_query() {
    let database =
        Database::new("CREATE TABLE t AS SELECT 'POLYGON((0 0,4 0,4 4,0 0))'::geometry AS geom").await;
    let context = database.context().await.with_platform(PostGis::ID);
    let mut lengths = Vec::new();
    for depth in [2, 4, 8] {
        let call = (0..depth).fold("geom".to_owned(), |inner, _| {
            format!("ST_GeometryN(coalesce(ST_MakeValid(ST_Multi({inner})), geom), 1)")
        });
        let frame = context.sql(&format!("SELECT ST_Area({call}) FROM pg.t")).await.unwrap();
        assert_eq!(lines(&frame).await, ["8"]);
        let plan = frame.analyze().await.unwrap();
        assert!(plan.operators.iter().all(|operator| operator.platform == "postgis"), "{plan}");
        lengths.push(
            plan.transfers.iter().flat_map(|transfer| &transfer.statements).map(String::len).sum::<usize>(),
        );
    }
    assert!(lengths[2] < 5 * lengths[0], "{lengths:?}");
}

#[tokio::test]
async fn shapes_on_opposite_sides_of_the_globe_are_far_apart() {
    let database = Database::new(
        "CREATE TABLE t (id int, geog geography(Polygon));
         INSERT INTO t VALUES (1, 'POLYGON((170 0,-170 0,-170 20,170 20,170 0))'),
           (2, 'POLYGON((0 0,4 0,4 4,0 4,0 0))'), (3, 'POLYGON((9 0,10 0,10 1,9 0))')",
    )
    .await;
    let pairs = "FROM (SELECT * FROM pg.t WHERE id = 2) a JOIN (SELECT * FROM pg.t WHERE id <> 2) b";
    let queries: [(&str, &[&str]); _] = [
        (&format!("SELECT ST_Distance(a.geog, b.geog) > 1.6e7 {pairs} ON b.id = 1"), &["true"]),
        (&format!("SELECT b.id {pairs} ON ST_DWithin(a.geog, b.geog, 1e6)"), &["3"]),
        (&format!("SELECT b.id {pairs} ON ST_KNN(a.geog, b.geog, 1)"), &["3"]),
    ];
    let context = database.context().await;
    assert_everywhere(&database, &context, &queries).await;
    database.client.batch_execute("CREATE INDEX ON t USING gist (geog)").await.unwrap();
    assert_everywhere(&database, &context, &queries).await;
}

#[tokio::test]
async fn a_line_of_one_vertex_is_written_and_read_back() {
    let database = Database::new("").await;
    let postgis = PostGis::connect(&database.url).await.unwrap();
    let context = kelir::context().with_plugin(postgis.clone());
    context.register(
        "fixes",
        context.read_bytes("fixes.csv", "van,lon,lat\na,1,1\na,2,2\nb,3,3\n").await.unwrap(),
    );
    let tracks = context
        .sql("SELECT van, ST_MakeLine(geom ORDER BY lon) AS geom FROM fixes GROUP BY van")
        .await
        .unwrap();
    let expected = ["a LINESTRING(1 1,2 2)", "b LINESTRING(3 3)"];

    postgis.write(&tracks, "tracks", WriteMode::Create).await.unwrap();
    assert_eq!(lines(&context.table("pg.tracks").await.unwrap()).await, expected);
    let folder = tempfile::tempdir().unwrap();
    for name in ["tracks.geojson", "tracks.csv"] {
        tracks.write(folder.path().join(name)).await.unwrap();
        assert_eq!(lines(&context.read(folder.path().join(name)).await.unwrap()).await, expected, "{name}");
    }
}
