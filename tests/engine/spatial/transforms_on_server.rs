//! `ST_Transform` with a server's own SRIDs, and on the server.

use kelir::prelude::*;

use crate::support::{Database, only, placements, query};

const TABLES: &str = "
INSERT INTO spatial_ref_sys VALUES (990000, NULL, NULL, NULL, '+proj=tmerc +lon_0=10 +datum=WGS84');
CREATE TABLE places AS SELECT ST_Point(11, 48, 4326)::geometry(Point, 4326) AS geom, 990000 AS srid;
CREATE TABLE utm AS SELECT ST_Expand(ST_Transform(geom, 32632), 99)::geometry(Polygon, 32632) AS geom FROM places;
CREATE TABLE dhdn AS SELECT ST_Expand(ST_Transform(geom, 31468), 99)::geometry(Polygon, 31468) AS geom FROM places;
CREATE INDEX ON utm USING gist (geom);
CREATE INDEX ON dhdn USING gist (geom);";

#[tokio::test]
async fn a_servers_own_srid_is_a_source_and_a_target() {
    let database = Database::new(TABLES).await;
    for (placement, context) in placements(&database.context().await) {
        for value in [
            "ST_Transform(geom, 990000)",
            "ST_Transform(geom, srid)",
            "ST_Transform(ST_Point(1000, 5000000, 990000), 4326)",
            "ST_Transform(ST_Point(1000, 5000000, srid), 4326)",
        ] {
            let expected = database.answer(&format!("SELECT ST_AsEWKT({value}, 2) FROM places")).await;
            let found = query(&context, &format!("SELECT ST_AsEWKT({value}, 2) FROM pg.places")).await;
            assert_eq!(found, Ok(expected), "{value} on {placement}");
        }
    }
}

#[tokio::test]
async fn the_server_transforms_only_within_one_datum() {
    let database = Database::new(TABLES).await;
    let context = database.context().await.with_platform(PostGis::ID);
    for (table, srid, is_on_server) in [("utm", 32632, true), ("dhdn", 31468, false)] {
        let sql = format!(
            "SELECT count(*) FROM pg.{table} t JOIN pg.places p ON ST_Intersects(t.geom, ST_Transform(p.geom, {srid}))"
        );
        assert_eq!(query(&context, &sql).await.unwrap(), [["1"]], "{table}");
        let plan = context.sql(&sql).await.unwrap().explain().await.unwrap();
        let transforming =
            plan.operators.iter().filter(|operator| operator.detail.to_lowercase().contains("st_transform"));
        let platforms = Vec::from_iter(transforming.map(|operator| operator.platform.as_str()));
        assert_eq!(platforms.contains(&"postgis"), is_on_server, "{table}: {platforms:?}");
    }
}

#[tokio::test]
async fn the_server_transforms_a_column_that_has_no_index() {
    let database = Database::new(TABLES).await;
    let context = database.context().await.with_platform(PostGis::ID);
    let sql = "SELECT count(*) FROM pg.places
        WHERE ST_Intersects(ST_Transform(geom, 3857), ST_MakeEnvelope(12e5, 61e5, 13e5, 62e5, 3857))";
    let plan = context.sql(sql).await.unwrap().explain().await.unwrap();
    assert_eq!(only(&plan, "SpatialFilter").platform, "postgis", "{plan}");
    assert_eq!(query(&context, sql).await.unwrap(), [["1"]]);
}

#[tokio::test]
async fn the_server_tests_boxes_in_its_scan_for_a_transformation_that_it_may_not_compute() {
    let database = Database::new(
        "CREATE TABLE spots AS SELECT ST_Point(10 + i % 300 * 0.01, 47 + i / 300 * 0.01, 4326)::geometry(Point, 4326) AS geom
         FROM generate_series(1, 90000) i; ANALYZE spots",
    )
    .await;
    let context = database.context().await;
    let window = "ST_Transform(ST_MakeEnvelope(10.995, 47.995, 11.015, 48.015, 4326), 3857)";
    let sql =
        format!("SELECT count(*) FROM pg.spots WHERE ST_Intersects(ST_Transform(geom, 3857), {window})");
    let plan = context.sql(&sql).await.unwrap().explain().await.unwrap();
    assert_eq!(only(&plan, "Filter").platform, "postgis", "{plan}");
    assert_eq!(query(&context, &sql).await.unwrap(), [["4"]]);
}
