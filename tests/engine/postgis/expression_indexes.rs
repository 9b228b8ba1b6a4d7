//! Indexes on expressions and partial indexes: the plan counts on them, and the rows stay the server's.

use kelir::Explanation;

use crate::support::{Database, has_transfer, in_memory, only, query};

const SETUP: &str = "
    SELECT setseed(0.5);
    CREATE TYPE state AS ENUM ('open', 'done');
    CREATE TABLE places AS SELECT id, 'Name' || id AS name, id % 200 AS a, id / 200 AS b, lon, lat,
        jsonb_build_object('k', id % 5000) AS tags, CASE WHEN id % 4 = 0 THEN 'open' ELSE 'done' END::state AS state,
        CASE WHEN id % 1000 = 1 THEN NULL WHEN id % 1000 = 2 THEN 'SRID=4326;POINT EMPTY'::geometry
            ELSE ST_SetSRID(ST_MakePoint(lon, lat), 4326) END::geometry(Point, 4326) AS geom
    FROM (SELECT id, random() * 20 AS lon, random() * 20 AS lat FROM generate_series(1, 40000) id) drawn;
    CREATE TABLE probes AS SELECT id, geom FROM places WHERE id <= 12;
    CREATE UNIQUE INDEX ON places (lower(name));
    CREATE INDEX ON places (((tags ->> 'k')::int));
    CREATE INDEX ON places ((b * 2 + 1)) WHERE a > 100;
    CREATE INDEX ON places USING gin (tags);
    CREATE INDEX ON places USING hash (id);
    CREATE INDEX ON places USING gist ((geom::geography));
    CREATE INDEX ON places USING gist (ST_Transform(geom, 3857));
    CREATE INDEX ON places USING gist (ST_SetSRID(ST_MakePoint(lon, lat), 4326));
    CREATE INDEX ON places USING gist (geom) WHERE state = 'open';
    CREATE VIEW shown AS SELECT id, geom FROM places";

/// The plan of `sql`, whose rows must be the server's.
async fn checked_plan(database: &Database, sql: &str) -> Explanation {
    let context = database.context().await;
    assert_eq!(query(&context, sql).await.unwrap(), database.answer(&sql.replace("pg.", "")).await, "{sql}");
    context.sql(sql).await.unwrap().explain().await.unwrap()
}

fn searches_table(plan: &Explanation) -> bool {
    let mut algorithms = plan.operators.iter().filter_map(|operator| operator.algorithm);
    algorithms.any(|algorithm| algorithm.ends_with("table's index"))
}

#[tokio::test]
async fn a_filter_is_priced_by_the_index_that_matches_it() {
    let database = Database::new(SETUP).await;
    for (filter, access) in [
        ("lower(name) = 'name7'", "search a B-tree"),
        ("upper(name) = 'NAME7'", "scan the table"),
        ("(tags ->> 'k')::int = 7", "search a B-tree"),
        ("(tags ->> 'j')::int = 7", "scan the table"),
        ("b * 2 + 1 = 7 AND a > 190", "search a B-tree"),
        ("b * 2 + 1 = 7 AND a > 90", "scan the table"),
        ("id = 7", "search a hash index"),
    ] {
        let plan =
            checked_plan(&database, &format!("SELECT id FROM pg.places WHERE {filter} ORDER BY id")).await;
        assert!(has_transfer(&plan, access), "{filter}\n{plan}");
    }
}

#[tokio::test]
async fn a_unique_index_means_one_row() {
    let database = Database::new(SETUP).await;
    let plan = checked_plan(&database, "SELECT id FROM pg.places WHERE lower(name) = 'name7'").await;
    assert!(only(&plan, "Filter").estimated_rows <= 1, "{plan}");
}

#[tokio::test]
async fn a_window_searches_the_index_on_its_expression() {
    let database = Database::new(SETUP).await;
    let window = "ST_MakeEnvelope(5, 5, 5.3, 5.3, 4326)";
    for (filter, is_indexed) in [
        ("ST_DWithin(geom::geography, 'POINT(5 5)'::geography, 20000)".to_owned(), true),
        (
            "ST_Intersects(ST_Transform(geom, 3857), ST_MakeEnvelope(5e5, 5e5, 5.3e5, 5.3e5, 3857))"
                .to_owned(),
            true,
        ),
        (format!("ST_Intersects(ST_Point(lon, lat, 4326), {window})"), true),
        (format!("ST_Intersects(ST_Point(lat, lon, 4326), {window})"), false),
        (format!("ST_Intersects(geom, {window}) AND state = 'open'"), true),
        (format!("ST_Intersects(geom, {window}) AND state = 'done'"), false),
    ] {
        let plan =
            checked_plan(&database, &format!("SELECT id FROM pg.places WHERE {filter} ORDER BY id")).await;
        assert_eq!(searches_table(&plan), is_indexed, "{filter}\n{plan}");
    }
}

#[tokio::test]
async fn metres_search_an_index_on_the_cast_to_geography() {
    let database = Database::new(SETUP).await;
    let distance = "ST_Distance(b.geom::geography, a.geom::geography)";
    for sql in [
        "SELECT a.id, b.id FROM pg.probes a JOIN pg.places b \
         ON ST_DWithin(a.geom::geography, b.geom::geography, 20000) ORDER BY 1, 2"
            .to_owned(),
        format!("SELECT a.id, b.id FROM pg.probes a JOIN pg.places b ON {distance} < 20000 ORDER BY 1, 2"),
        // Two of the probes have no distance to any row.
        format!(
            "SELECT a.id, near.id FROM pg.probes a, \
             LATERAL (SELECT b.id FROM pg.places b ORDER BY {distance}, b.id LIMIT 30) near ORDER BY 1, 2"
        ),
        "SELECT id FROM pg.shown WHERE ST_DWithin(geom::geography, 'POINT(5 5)'::geography, 20000) ORDER BY id".to_owned(),
"SELECT id FROM pg.places ORDER BY ST_Distance(geom::geography, 'POINT(5 5)'::geography) LIMIT 30"
            .to_owned(),
    ] {
        let plan = checked_plan(&database, &sql).await;
        assert!(searches_table(&plan), "{sql}\n{plan}");
    }
}

#[tokio::test]
async fn an_index_that_the_server_will_not_use_is_not_counted_on() {
    let database = Database::new(SETUP).await;
    let plan = async || {
        let context = database.context().await;
        context.register("few", in_memory(&context, "probes").await);
        let sql = "SELECT count(*) FROM few a JOIN pg.places b ON ST_DWithin(a.geom::geography, b.geom::geography, 2000)";
        context.sql(sql).await.unwrap().explain().await.unwrap()
    };
    assert!(searches_table(&plan().await));
    let name = database.answer("SELECT current_database()").await.remove(0).remove(0);
    for method in ["indexscan", "bitmapscan"] {
        database.answer(&format!("ALTER DATABASE {name} SET enable_{method} = off")).await;
    }
    assert!(!searches_table(&plan().await));
}
