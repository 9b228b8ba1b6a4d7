//! Costs that depend on where work stops, on where rows lie, and on which functions are called.

use kelir::Explanation;
use kelir::prelude::*;

use crate::support::{Database, events, lattice, only, placements, query};

/// 100,000 points, and 50 squares of 100 points each.
async fn database() -> Database {
    let squares = "CREATE TABLE squares AS SELECT i::int8 AS id,
          ST_MakeEnvelope(10 * i, 0, 10 * i + 9, 9, 4326)::geometry(Polygon, 4326) AS geom FROM generate_series(0, 49) i";
    Database::new(&format!("{}; {squares}", events(100_000))).await
}

async fn plan(context: &Context, sql: &str) -> Explanation {
    context.sql(sql).await.unwrap().explain().await.unwrap()
}

async fn analyzed(context: &Context, sql: &str) -> Explanation {
    context.sql(sql).await.unwrap().analyze().await.unwrap()
}

fn sent(plan: &Explanation) -> String {
    plan.to_string().lines().filter(|line| line.starts_with("Sent:")).collect()
}

#[tokio::test]
async fn a_limit_saves_the_probe_side_but_not_an_index_or_a_sort() {
    let context = kelir::context();
    lattice(&context, "many", 100_000).await;
    lattice(&context, "more", 100_000).await;
    let join = "SELECT many.id FROM many JOIN more ON ST_DWithin(many.geom, more.geom, 2)";
    let whole = plan(&context, join).await.quantities;
    let limited = plan(&context, &format!("{join} LIMIT 10")).await.quantities;
    assert!(limited["spatial.probe.row"] < whole["spatial.probe.row"] / 2.0, "{limited:?}");
    assert_eq!(limited["spatial.index.row"], whole["spatial.index.row"]);
    let sorted = plan(&context, &format!("{join} ORDER BY many.id LIMIT 10")).await.quantities;
    assert_eq!(sorted["spatial.probe.row"], whole["spatial.probe.row"]);
}

#[tokio::test]
async fn a_limit_reaches_the_server_and_makes_its_join_cheap() {
    let context = database().await.context().await;
    let join = "SELECT e.id FROM pg.squares s JOIN pg.events e ON ST_DWithin(s.geom, e.geom, 50)";
    let limited = analyzed(&context, &format!("{join} LIMIT 10")).await;
    assert_eq!(only(&limited, "SpatialJoin").platform, "postgis", "{limited}");
    assert!(sent(&limited).contains("LIMIT 10"), "{limited}");
    assert!(limited.estimated_ms < plan(&context, join).await.estimated_ms / 5.0, "{limited}");
}

#[tokio::test]
async fn a_b_tree_gives_the_first_rows_and_the_extremes() {
    let context = database().await.context().await;
    for (sql, operator, is_indexed) in [
        ("SELECT id FROM pg.events ORDER BY at DESC LIMIT 3", "Sort", true),
        ("SELECT min(at), max(at) FROM pg.events", "Aggregate", true),
        ("SELECT id FROM pg.events ORDER BY at DESC NULLS LAST LIMIT 3", "Sort", false),
        ("SELECT min(at), max(id) FROM pg.events", "Aggregate", false),
    ] {
        let plan = plan(&context, sql).await;
        assert_eq!(only(&plan, operator).algorithm == Some("the order of a B-tree"), is_indexed, "{plan}");
    }
}

#[tokio::test]
async fn a_semi_join_on_the_server_stops_at_the_first_match() {
    let context = database().await.context().await;
    for (test, expected) in [("EXISTS", "50"), ("NOT EXISTS", "0")] {
        let sql = format!(
            "SELECT count(*) FROM pg.squares s WHERE {test} (SELECT 1 FROM pg.events e WHERE ST_DWithin(s.geom, e.geom, 50))"
        );
        let plan = plan(&context, &sql).await;
        assert_eq!(only(&plan, "SpatialJoin").platform, "postgis", "{plan}");
        assert!(plan.quantities["spatial.postgis.pair"] < 500.0, "{:?}", plan.quantities);
        assert_eq!(query(&context, &sql).await.unwrap(), [[expected]]);
    }
}

#[tokio::test]
async fn the_index_is_not_walked_to_neighbours_that_a_filter_puts_far_away() {
    let database = database().await;
    let context = database.context().await;
    lattice(&context, "few", 5).await;
    let on_server = context.clone().with_platform(PostGis::ID);
    for (filter, is_walked) in [("id % 7 = 0", true), ("id >= 90000", false)] {
        let rows = format!("(SELECT * FROM pg.events WHERE {filter}) e");
        let join = format!("SELECT count(e.id) FROM few JOIN {rows} ON ST_KNN(few.geom, e.geom, 3)");
        let search = format!("SELECT id FROM {rows} ORDER BY geom <-> ST_Point(0.1, 0.3, 4326) LIMIT 3");
        for (sql, operator) in [(&join, "NearestJoin"), (&search, "NearestSearch")] {
            let plan = analyzed(&on_server, sql).await;
            let algorithm = only(&plan, operator).algorithm.unwrap();
            assert_eq!(algorithm.ends_with("table's index"), is_walked, "{plan}");
            assert_eq!(sent(&plan).contains("AS MATERIALIZED"), !is_walked, "{plan}");
        }
        let nearest = database.answer(&search.replace("pg.", "")).await;
        for (placement, context) in placements(&context) {
            assert_eq!(query(&context, &join).await.unwrap(), [["15"]], "{placement}");
            assert_eq!(query(&context, &search).await.unwrap(), nearest, "{placement}");
        }
    }
}

#[tokio::test]
async fn a_call_costs_by_its_class_and_its_vertices() {
    let discs =
        "CREATE TABLE discs AS SELECT ST_Buffer(centre, 1, 2) AS coarse, ST_Buffer(centre, 1, 25) AS fine
          FROM generate_series(1, 1000) i, ST_Point(i / 100.0, 0, 4326) centre";
    let context = Database::new(discs).await.context().await;
    for (platform, quantity) in [
        (Local::ID, "spatial.geodesic.vertex"),
        (DataFusion::ID, "spatial.geodesic.vertex"),
        (PostGis::ID, "spatial.postgis.geodesic.vertex"),
    ] {
        let context = context.clone().with_platform(platform);
        let vertices = async |measure: &str| {
            let plan = plan(&context, &format!("SELECT {measure} FROM pg.discs")).await;
            plan.quantities.get(quantity).copied().unwrap_or(0.0)
        };
        assert_eq!(vertices("ST_Area(fine)").await, 0.0);
        assert!(
            vertices("ST_Area(fine::geography)").await > 5.0 * vertices("ST_Area(coarse::geography)").await
        );
    }
}

#[tokio::test]
async fn a_nested_loop_pays_for_each_exact_test() {
    let context = kelir::context().with_threads(1).unwrap();
    lattice(&context, "points", 1000).await;
    let sql = "SELECT count(*) FROM points a JOIN points b ON ST_Distance(a.geom, b.geom) > a.id + b.id";
    let quantities = plan(&context, sql).await.quantities;
    assert!(quantities["spatial.test.call"] > 9e5, "{quantities:?}");
}

#[tokio::test]
async fn curves_are_linearized_only_for_functions_that_could_tell() {
    let database =
        Database::new("CREATE TABLE untyped AS SELECT 'LINESTRING(0 0,1 1)'::geometry AS geom").await;
    let context = database.context().await.with_platform(PostGis::ID);
    for (function, is_linearized) in [("ST_IsEmpty", false), ("ST_NDims", false), ("ST_NPoints", true)] {
        let plan = analyzed(&context, &format!("SELECT {function}(geom) FROM pg.untyped")).await;
        assert_eq!(sent(&plan).contains("ST_ForceSFS"), is_linearized, "{plan}");
    }
}
