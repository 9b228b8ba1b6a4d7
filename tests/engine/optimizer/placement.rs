//! Where operators run when nothing is pinned.

use kelir::Profile;
use kelir::prelude::*;

use crate::support::{Database, as_near, events, lattice, lines, platforms_of};

fn tables() -> String {
    events(200_000) + "; CREATE TABLE unindexed AS TABLE events"
}

#[tokio::test]
async fn each_operator_goes_where_it_is_cheapest() {
    let context = Database::new(&tables()).await.context().await.with_threads(2).unwrap();
    lattice(&context, "many", 100_000).await;
    lattice(&context, "few", 10).await;
    let check = async |context: &Context, sql: &str, expected: &[(&str, &str)], answer: &str| {
        let frame = context.sql(sql).await.unwrap();
        let plan = frame.explain().await.unwrap();
        expected.iter().for_each(|(operator, platform)| {
            assert_eq!(platforms_of(&plan, operator), [*platform], "{operator} in\n{plan}")
        });
        assert_eq!(lines(&frame).await, [answer]);
        plan
    };

    let window =
        "SELECT count(*) FROM pg.events WHERE ST_Intersects(geom, ST_MakeEnvelope(10, 10, 12, 12, 4326))";
    let plan = check(&context, window, &[("SpatialFilter", "postgis")], "9").await;
    assert!(plan.operators.iter().any(|operator| operator.algorithm == Some("the table's index")), "{plan}");

    let files = "SELECT count(*) FROM many JOIN few ON ST_Intersects(many.geom, few.geom)";
    let plan = check(&context, files, &[("SpatialJoin", "local")], "10").await;
    assert!(
        plan.operators.iter().all(|operator| operator.platform == "local" && operator.stage == 1),
        "{plan}"
    );

    let mixed = "SELECT count(*) FROM pg.events e JOIN many ON ST_Intersects(e.geom, many.geom) WHERE e.at < TIMESTAMP '2026-01-01 01:00:00'";
    check(&context, mixed, &[("Filter", "postgis"), ("SpatialJoin", "local")], "3600").await;

    // The same join follows the index, and the weights.
    let small = "SELECT count(*) FROM pg.events e JOIN few ON ST_Intersects(e.geom, few.geom)";
    // Sending ten points costs about as much as sending their boxes, and either searches the index.
    let plan = check(&context, small, &[], "10").await;
    let mut algorithms = plan.operators.iter().filter_map(|operator| operator.algorithm);
    assert!(algorithms.any(|algorithm| algorithm.ends_with("table's index")), "{plan}");
    let costly_probes =
        context.clone().with_profile(Profile::default().with_weight("spatial.postgis.probe.row", 1e3));
    check(&costly_probes, small, &[("SpatialJoin", "local")], "10").await;
    check(&context, &small.replace("events", "unindexed"), &[("SpatialJoin", "local")], "10").await;
}

/// An estimate can claim an index that the statement then hides from the server.
#[tokio::test]
async fn the_server_really_searches_its_index() {
    let untyped = "CREATE TABLE untyped AS SELECT id, geom::geometry FROM events; CREATE INDEX ON untyped USING gist (geom)";
    let database = Database::new(&format!("{}; {untyped}", tables())).await;
    let url = format!(
        "{}?options=-c%20statement_timeout%3D10s%20-c%20max_parallel_workers_per_gather%3D0",
        database.url
    );
    let context = kelir::context().with_plugin(as_near(&url).await).with_platform(PostGis::ID);
    lattice(&context, "sample", 5000).await;
    // A loop over the billion pairs would run into the timeout.
    for table in ["events", "untyped", "unindexed"] {
        for on in [
            "ST_Intersects(s.geom, e.geom)",
            "ST_Equals(e.geom, s.geom)",
            "ST_Distance(s.geom, e.geom) < 0.5",
            "ST_KNN(s.geom, e.geom, 1)",
        ] {
            let frame = context
                .sql(&format!("SELECT count(e.id) FROM sample s LEFT JOIN pg.{table} e ON {on}"))
                .await
                .unwrap();
            assert_eq!(
                crate::support::rows(&frame).await,
                Ok(vec![vec!["5000".to_owned()]]),
                "{table} on {on}"
            );
        }
    }
}
