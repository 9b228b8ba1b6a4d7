//! Each server's own weights: from a profile, or from its distance.

use std::time::Duration;

use kelir::prelude::*;
use kelir::{PostGisOptions, Profile};

use crate::proxy::Proxy;
use crate::support::{Database, as_near, events, lattice, only};

const ROUND_TRIP: &str = "postgis.round_trip";

async fn at_distance(url: &str, milliseconds: u64) -> PostGis {
    let options = PostGisOptions::default().with_round_trip(Duration::from_millis(milliseconds));
    PostGis::connect_with(url, options).await.unwrap()
}

/// What `explain` expects of the round trip that fetches a table of one row, in whole milliseconds.
async fn fetch_ms(context: &Context, server: &str) -> f64 {
    let plan = context.table(&format!("{server}.t")).await.unwrap().explain().await.unwrap();
    let fetch = plan.transfers.iter().find(|transfer| transfer.name == "fetch from PostGIS").unwrap();
    (fetch.estimated_ms - context.profile().weight("postgis.statement").unwrap()).round()
}

#[tokio::test]
async fn own_weights_win_over_shared_ones_and_those_over_the_distance() {
    let database = Database::new("CREATE TABLE t AS SELECT 1 AS id").await;
    let near = as_near(&database.url).await;
    let address = near.address();
    let far = at_distance(&database.url, 40).await.named("far");
    let round_trip = |milliseconds| Profile::default().with_weight(ROUND_TRIP, milliseconds);
    for (profile, expected) in [
        (Profile::default(), [1.0, 40.0]),
        (round_trip(7.0), [7.0, 7.0]),
        (Profile::default().with_server("pg", round_trip(9.0)), [9.0, 40.0]),
        (round_trip(7.0).with_server("far", round_trip(90.0)), [7.0, 90.0]),
        (
            round_trip(7.0).with_server(&address, round_trip(20.0)).with_server("far", round_trip(90.0)),
            [20.0, 90.0],
        ),
    ] {
        let stored = Profile::from_json(&profile.to_json()).unwrap();
        let before = kelir::context().with_profile(stored).with_plugin(near.clone()).with_plugin(far.clone());
        let after = kelir::context().with_plugin(near.clone()).with_plugin(far.clone()).with_profile(profile);
        for context in [before, after] {
            assert_eq!([fetch_ms(&context, "pg").await, fetch_ms(&context, "far").await], expected);
        }
    }
}

#[test]
fn a_weight_of_a_server_cannot_be_negative() {
    let json = r#"{"version": 1, "servers": {"pg": {"postgis.connect": -1}}}"#;
    assert!(Profile::from_json(json).unwrap_err().to_string().contains("below zero"));
}

#[tokio::test]
async fn the_distance_is_measured_on_connecting() {
    let database = Database::new("").await;
    let slow = Proxy::to(&database.url, |_| Duration::from_millis(15)).await;
    let context = kelir::context().with_plugin(PostGis::connect(&slow.url).await.unwrap());
    let own = context.profile_of(&PostGis::ID);
    assert!(own.weight(ROUND_TRIP) >= Some(30.0), "{own:?}");
    for quantity in ["postgis.connect", "postgis.fetch.byte", "postgis.upload.byte", "postgis.parameter.byte"]
    {
        assert!(own.weight(quantity) > context.profile().weight(quantity), "{quantity}");
    }
}

#[tokio::test]
async fn a_distant_server_joins_what_a_near_one_sends() {
    let database = Database::new(&events(100_000)).await;
    let sql = "SELECT count(*) FROM file JOIN pg.events e ON ST_DWithin(file.geom, e.geom, 3) WHERE file.id % 47 = 0";
    for (milliseconds, platform) in [(0, "local"), (200, "postgis")] {
        let context = kelir::context().with_plugin(at_distance(&database.url, milliseconds).await);
        lattice(&context, "file", 100_000).await;
        let plan = context.sql(sql).await.unwrap().explain().await.unwrap();
        assert_eq!(only(&plan, "SpatialJoin").platform, platform, "{plan}");
    }
}

#[tokio::test]
async fn a_slow_link_is_noticed_without_calibration() {
    let database = Database::new(&events(100_000)).await;
    let slow = Proxy::to(&database.url, |bytes| Duration::from_micros(5000 + 10 * bytes as u64)).await;
    let context = kelir::context().with_plugin(PostGis::connect(&slow.url).await.unwrap());
    let own = context.profile_of(&PostGis::ID);
    assert!(own.weight("postgis.fetch.byte") > Some(1e-3), "{own:?}");

    // A near server sends its rows for this join.
    lattice(&context, "file", 100_000).await;
    let sql = "SELECT count(*) FROM file JOIN pg.events e ON ST_DWithin(file.geom, e.geom, 3) WHERE file.id % 47 = 0";
    let plan = context.sql(sql).await.unwrap().explain().await.unwrap();
    assert_eq!(only(&plan, "SpatialJoin").platform, "postgis", "{plan}");
}
