//! Measured weights, and the plan over a slow link.

use std::time::Duration;

use kelir::{Calibration, Profile};

use crate::proxy::Proxy;
use crate::support::{Database, as_near, events, lattice, lines, only};

const DELAY_MS: f64 = 2.0;
const MS_PER_BYTE: f64 = 1e-3;

fn delay(bytes: usize) -> Duration {
    Duration::from_secs_f64((DELAY_MS + bytes as f64 * MS_PER_BYTE) / 1e3)
}

#[tokio::test]
async fn calibration_fits_nearly_every_weight_and_leaves_nothing_behind() {
    let database = Database::new("").await;
    let profile = Calibration::default().with_postgis(&database.url).with_rows(5000).run().await.unwrap();
    assert_eq!(Profile::from_json(&profile.to_json()).as_ref(), Ok(&profile));

    let postgis = as_near(&database.url).await;
    let own = profile.server(&postgis.address()).unwrap();
    assert!(own.weight("spatial.postgis.pair").is_some(), "{profile:?}");
    assert!(profile.weights().all(|(quantity, _)| !quantity.contains("postgis")), "{profile:?}");
    let profile =
        own.weights().fold(profile.clone(), |all, (quantity, weight)| all.with_weight(quantity, weight));

    let context = kelir::context().with_plugin(postgis);
    let is_unchanged =
        |(quantity, usual): &(&str, f64)| profile.weight(quantity).is_none_or(|fitted| fitted == *usual);
    let unchanged: Vec<_> = context.profile().weights().filter(is_unchanged).collect();
    assert!(unchanged.len() * 5 < profile.weights().count(), "{unchanged:?}");
    assert!(profile.weights().all(|(_, weight)| weight > 0.0 && weight.is_finite()), "{profile:?}");
    assert_eq!(
        database
            .answer("SELECT count(*) FROM pg_class WHERE relname LIKE 'kelir%' AND relpersistence <> 't'")
            .await,
        [["0"]]
    );
}

#[tokio::test]
async fn over_a_slow_link_the_join_goes_to_the_rows() {
    let database = Database::new(&events(100_000)).await;
    let slow = Proxy::to(&database.url, delay).await.url;
    // Without temporary tables only the link is measured, so that the speed of this build plays no part.
    let read_only = format!("{slow}?options=-c%20default_transaction_read_only%3Don");
    let measured = Calibration::default().with_postgis(&read_only).with_rows(1000).run().await.unwrap();
    let (address, link) = measured.servers().next().unwrap();
    assert!(
        link.weight("postgis.round_trip") > Some(DELAY_MS)
            && link.weight("postgis.fetch.byte") > Some(MS_PER_BYTE / 2.0),
        "{link:?}"
    );

    let usual = kelir::context().with_plugin(as_near(&slow).await);
    lattice(&usual, "file", 100_000).await;
    let sql = "SELECT count(*) FROM file JOIN pg.events e ON ST_DWithin(file.geom, e.geom, 3) WHERE file.id % 47 = 0";
    assert_eq!(
        only(&usual.sql(sql).await.unwrap().explain().await.unwrap(), "SpatialJoin").platform,
        "local"
    );
    let frame =
        usual.with_profile(Profile::default().with_server(address, link.clone())).sql(sql).await.unwrap();
    let plan = frame.explain().await.unwrap();
    assert_eq!(only(&plan, "SpatialJoin").platform, "postgis", "{plan}");
    let oracle = "SELECT count(*) FROM events file JOIN events e ON ST_DWithin(file.geom, e.geom, 3) WHERE file.id % 47 = 0";
    assert_eq!(lines(&frame).await, database.answer(oracle).await[0]);
}
