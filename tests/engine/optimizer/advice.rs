//! The indexes that `explain` advises.

use kelir::{Explanation, Profile};

use crate::support::{Database, has_transfer};

const PLACES: &str = "
    SELECT setseed(0.5);
    CREATE TABLE places AS SELECT id, 'Name' || id AS name, jsonb_build_object('it''s', id) AS tags, lon, lat,
        timestamp '2026-01-01' + id * interval '10 minutes' AS at, ST_Point(lon, lat, 4326)::geometry(Point, 4326) AS geom
    FROM (SELECT id, random() * 20 AS lon, random() * 20 AS lat FROM generate_series(1, 50000) id) drawn;
    CREATE TABLE probes AS SELECT id, geom FROM places WHERE id <= 12";

const WINDOW: &str = "ST_MakeEnvelope(5, 5, 5.3, 5.3, 4326)";

/// The plan by the catalog as it is now. Reading is priced so that a small table stands for a large one.
async fn plan(database: &Database, sql: &str) -> Explanation {
    let slow = Profile::default().with_weight("postgis.scan.row", 0.03).with_weight("postgis.index.row", 0.2);
    database.context().await.with_profile(slow).sql(sql).await.unwrap().explain().await.unwrap()
}

fn uses_index(plan: &Explanation) -> bool {
    let mut algorithms = plan.operators.iter().filter_map(|operator| operator.algorithm);
    has_transfer(plan, "search a B-tree")
        || algorithms.any(|algorithm| algorithm.contains("table's index") || algorithm.contains("B-tree"))
}

/// Runs the one command that is advised for `sql`, checks that it helps, and returns it.
async fn follow_advice(database: &Database, sql: &str) -> String {
    let before = plan(database, sql).await;
    let [advice] = &before.advice[..] else { panic!("not one piece of advice for {sql}\n{before}") };
    assert!(advice.speedup >= 5.0 && !uses_index(&before), "{before}");
    assert!(before.to_string().contains(&format!("\n  {}\n", advice.command)), "{before}");
    let json: serde_json::Value = serde_json::from_str(&before.to_json()).unwrap();
    assert_eq!(json["advice"][0]["command"], advice.command.as_str());

    database.answer(&advice.command).await;
    let after = plan(database, sql).await;
    assert!(uses_index(&after) && after.advice.is_empty(), "{}\n{after}", advice.command);
    assert!(after.estimated_ms * 5.0 < before.estimated_ms, "{before}\n{after}");
    advice.command.clone()
}

#[tokio::test]
async fn the_advised_index_is_used_once_it_exists() {
    let database = Database::new(PLACES).await;
    let in_window = format!("WHERE ST_Intersects(geom, {WINDOW})");
    let in_mercator = |geometry: &str| {
        format!(
            "WHERE ST_Intersects(ST_Transform({geometry}, 3857), ST_MakeEnvelope(5e5, 5e5, 5.3e5, 5.3e5, 3857))"
        )
    };
    for (tail, expected) in [
        ("WHERE id = 7", r#""places" ("id");"#),
        ("WHERE lower(name) = 'name7'", r#"((lower("name"))); ANALYZE"#),
        ("WHERE tags ->> 'it''s' = '7'", r#"(("tags" ->> 'it''s'))"#),
        ("WHERE (tags ->> 'it''s')::int = 7", "::integer"),
        ("WHERE name < 'Name100'", r#"("name" COLLATE "C")"#),
        ("WHERE at::date = '2026-01-10'", r#"("at")"#),
        ("JOIN pg.probes a ON a.id = p.id", r#""places" ("id")"#),
        (in_window.as_str(), r#"USING gist ("geom")"#),
        ("JOIN pg.probes a ON ST_DWithin(a.geom, p.geom, 0.01)", r#""places" USING gist ("geom")"#),
        ("ORDER BY geom <-> 'SRID=4326;POINT(5 5)'::geometry LIMIT 3", r#"USING gist ("geom")"#),
        ("WHERE ST_DWithin(geom::geography, 'POINT(5 5)'::geography, 20000)", "USING gist"),
        (in_mercator("geom").as_str(), "USING gist"),
        (in_mercator("ST_Point(lon, lat, 4326)").as_str(), "USING gist ((ST_Transform("),
    ] {
        let command = follow_advice(&database, &format!("SELECT p.name FROM pg.places p {tail}")).await;
        assert!(command.contains(expected), "{tail}: {command}");
        let created = "SELECT indexrelid::regclass FROM pg_index WHERE indrelid = 'places'::regclass";
        let index = database.answer(created).await.concat().concat();
        database.answer(&format!("DROP INDEX {index}")).await;
    }
}

#[tokio::test]
async fn awkward_names_are_quoted() {
    let view = r#""My Schema"."a ""b""; DROP TABLE places; --""#;
    let setup = format!(
        r#"{PLACES}; CREATE SCHEMA "My Schema"; CREATE MATERIALIZED VIEW {view} AS SELECT id AS "Select 'x'" FROM places"#
    );
    let database = Database::new(&setup).await;
    let command =
        follow_advice(&database, &format!(r#"SELECT * FROM pg.{view} WHERE "Select 'x'" = 7"#)).await;
    assert_eq!(command, format!(r#"CREATE INDEX ON {view} ("Select 'x'");"#));
}

#[tokio::test]
async fn a_small_gain_and_a_view_get_no_advice() {
    let database = Database::new(&format!("{PLACES}; CREATE VIEW shown AS SELECT * FROM places")).await;
    for from in [
        "pg.places WHERE id > 25000".to_owned(),
        "pg.places WHERE ST_Intersects(geom, ST_MakeEnvelope(0, 0, 15, 15, 4326))".to_owned(),
        "pg.probes WHERE id = 7".to_owned(),
        format!("pg.shown WHERE id = 7 AND ST_Intersects(geom, {WINDOW})"),
    ] {
        let plan = plan(&database, &format!("SELECT id FROM {from}")).await;
        assert!(plan.advice.is_empty(), "{plan}");
    }
}

#[tokio::test]
async fn a_gain_that_the_overhead_hides_gets_no_advice() {
    let database = Database::new(PLACES).await;
    for (overhead, count) in [(20.0, 1), (1000.0, 0)] {
        let profile =
            Profile::default().with_weight("postgis.scan.row", 0.03).with_weight("query.overhead", overhead);
        let context = database.context().await.with_profile(profile);
        let plan =
            context.sql("SELECT name FROM pg.places WHERE id = 7").await.unwrap().analyze().await.unwrap();
        assert_eq!(plan.advice.len(), count, "{plan}");
    }
}
