//! Live layers as tables, and continuous queries over tables.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use futures::TryStreamExt;
use kelir::prelude::*;
use kelir::stream::{Continuous, Feature, LayerOptions, LiveLayer, Message, Replay, TextSink, Zones};

use crate::support::{Database, assert_fails, lines, only, placements, query};

/// Ship `i` lies at (`i` % 100, `i` / 100).
fn fleet(context: &Context, ships: i32) -> LiveLayer {
    let layer = LiveLayer::new(LayerOptions::default().with_index_on("flag").with_index_on("tons")).unwrap();
    let ship = |i: i32| {
        Feature::new(format!("s{i}"))
            .at(f64::from(i % 100), f64::from(i / 100))
            .with("flag", format!("f{}", i % 50))
            .with("tons", i)
    };
    layer.apply((0..ships).map(ship).map(Message::Upsert)).unwrap();
    context.register("ships", layer.frame(context, "ships").unwrap());
    layer
}

#[tokio::test]
async fn a_live_layer_joined_to_postgis() {
    let database = Database::new(
        "CREATE TABLE ports (name text, geom geometry(Polygon, 4326));
         INSERT INTO ports VALUES ('west', ST_MakeEnvelope(-1, -1, 1.5, 0.5, 4326)), ('far', ST_MakeEnvelope(150, 50, 160, 60, 4326))",
    )
    .await;
    let context = database.context().await;
    let layer = fleet(&context, 5000);
    let sql = "SELECT name, ships.id FROM ships JOIN pg.ports ON ST_Contains(ports.geom, ships.geom)";
    for (name, context) in placements(&context) {
        layer.apply([Message::Upsert(Feature::new("s1").at(1.0, 0.0))]).unwrap();
        let frame = context.sql(sql).await.unwrap();
        assert_eq!(lines(&frame).await, ["west s0", "west s1"], "{name}");
        layer.apply([Message::Upsert(Feature::new("s1").at(155.0, 55.0))]).unwrap();
        assert_eq!(lines(&frame).await, ["far s1", "west s0"], "{name}");
    }
}

#[tokio::test]
async fn the_optimizer_knows_its_size_and_its_indexes() {
    let context = kelir::context();
    fleet(&context, 5000);
    let scan = async |filter: &str| {
        let plan =
            context.sql(&format!("SELECT id FROM ships {filter}")).await.unwrap().analyze().await.unwrap();
        (
            only(&plan, "Scan").estimated_rows,
            only(&plan, "Scan").actual_rows.unwrap(),
            plan.operators.last().unwrap().actual_rows.unwrap(),
        )
    };
    assert_eq!(scan("").await, (5000, 5000, 5000));
    assert_eq!(scan("WHERE ST_Intersects(geom, ST_MakeEnvelope(0, 0, 2, 1))").await, (6, 6, 6));
    assert_eq!(scan("WHERE flag = 'f7'").await, (100, 100, 100));
    assert_eq!(scan("WHERE id IN ('s5', 'none')").await, (1, 1, 1));
    assert_eq!(scan("WHERE tons > 4989").await, (11, 11, 10));
}

#[tokio::test]
async fn a_query_sees_one_moment_while_updates_go_on() {
    let context = kelir::context().with_threads(1).unwrap();
    let layer = fleet(&context, 30_000);
    let rows = context.sql("SELECT tons FROM ships").await.unwrap().stream().await.unwrap();
    layer.apply([Message::Clear(None), Message::Upsert(Feature::new("late").with("tons", 1))]).unwrap();
    assert_eq!(rows.try_fold(0, async |all, batch| Ok(all + batch.num_rows())).await.unwrap(), 30_000);

    // Each round gives all ships the next number, in order. So at any one moment they differ by at most 1,
    // and both sides of a self-join agree.
    let layer = fleet(&context, 0);
    let is_done = AtomicBool::new(false);
    let round = |n: i32| {
        (0..2000).map(move |i| {
            Message::Upsert(Feature::new(format!("s{i}")).at(f64::from((i + n) % 9), 0.0).with("n", n))
        })
    };
    layer.apply(round(0)).unwrap();
    context.register("ships", layer.frame(&context, "ships").unwrap());
    let sql = "SELECT count(*), max(a.n) - min(a.n) <= 1, bool_and(a.n = b.n),
                      (SELECT count(*) FROM ships WHERE ST_Intersects(geom, ST_MakeEnvelope(0, 0, 3, 0)))
                        = count(*) FILTER (WHERE ST_X(a.geom) <= 3)
               FROM ships a JOIN ships b ON a.id = b.id";
    std::thread::scope(|scope| {
        scope.spawn(|| {
            (1..).take_while(|_| !is_done.load(Relaxed)).for_each(|n| layer.apply(round(n)).unwrap())
        });
        let answers = scope.spawn(|| (0..10).map(|_| query(&context, sql).wait()).collect::<Vec<_>>()).join();
        is_done.store(true, Relaxed);
        answers
            .unwrap()
            .into_iter()
            .for_each(|answer| assert_eq!(answer.unwrap()[0], ["2000", "true", "true", "true"]));
    });
}

#[tokio::test]
async fn columns_widen_and_an_older_table_says_so() {
    let context = kelir::context();
    let layer = fleet(&context, 2);
    layer.apply([Message::Upsert(Feature::new("s1").with("tons", 1.5).with("id", 7))]).unwrap();
    assert_fails(
        query(&context, "SELECT tons FROM ships").await,
        &["tons was Integer", "name the table again"],
    );
    let renewed =
        layer.frame(&context, "ships").unwrap().select([col("feature_id"), col("id"), col("tons")]).unwrap();
    assert_eq!(lines(&renewed).await, ["s0 NULL 0", "s1 7 1.5"]);
}

const TRACK: &str = "ship,at,lon,lat,load,label
a,2026-01-01T00:03:00Z,5,5,2,
a,2026-01-01T00:00:00Z,-1,5,1,
b,2026-01-01T00:01:00Z,15,5,,crew
a,2026-01-01T00:11:00Z,10,5,4,
a,2026-01-01T00:12:00Z,30,5,8,
b,2026-01-01T05:00:00Z,15,6,16,crew
c,2026-01-01T00:02:00Z,15,5,32,secret
";

/// The CSV that a query gives for the track, without its header.
async fn results(query: impl AsyncFnOnce(Frame) -> Continuous) -> Vec<String> {
    let context = kelir::context();
    let zones = "name,wkt\nwest,\"POLYGON((0 0,10 0,10 10,0 10,0 0))\"\neast,\"POLYGON((10 0,20 0,20 10,10 10,10 0))\"\n";
    let query = query(context.read_bytes("zones.csv", zones).await.unwrap()).await;
    let track = Replay::of(context.read_bytes("track.csv", TRACK).await.unwrap())
        .with_id("ship")
        .with_time("at")
        .with_visibility("label");
    let file = tempfile::NamedTempFile::new().unwrap();
    let query = query.with_authorizations(kelir::stream::Authorizations::new(["crew"]));
    assert_eq!(query.replay(&track, TextSink::csv(file.reopen().unwrap(), false)).await.unwrap().hidden, 1);
    std::fs::read_to_string(file)
        .unwrap()
        .replace("2026-01-01T", "")
        .lines()
        .map(|line| line.split(",\"POLY").take(1).collect())
        .collect()
}

#[tokio::test]
async fn geofence_events_in_the_order_of_time() {
    let events = results(async |zones| {
        Continuous::geofence(Zones::of(&zones, "name").await.unwrap(), Duration::from_secs(3600))
    })
    .await;
    let expected = [
        "0:2/enter/east,b,east,enter,00:01:00Z,crew,POINT(15 5)",
        "0:4/enter/west,a,west,enter,00:03:00Z,,POINT(5 5)",
        "0:5/enter/east,a,east,enter,00:11:00Z,,POINT(10 5)",
        "0:6/leave/east,a,east,leave,00:12:00Z,,POINT(30 5)",
        "0:6/leave/west,a,west,leave,00:12:00Z,,POINT(30 5)",
        // It was silent for so long that it had been forgotten.
        "0:7/enter/east,b,east,enter,05:00:00Z,crew,POINT(15 6)",
    ];
    assert_eq!(events, expected);
}

#[tokio::test]
async fn counts_and_sums_by_zone_and_window() {
    let query = async |zones| {
        Continuous::windows(Zones::of(&zones, "name").await.unwrap(), Duration::from_secs(900), &["load"])
            .unwrap()
    };
    let expected = [
        "east/00:00:00Z,east,00:00:00Z,00:15:00Z,2,4,crew",
        "west/00:00:00Z,west,00:00:00Z,00:15:00Z,2,6,",
        "east/05:00:00Z,east,05:00:00Z,05:15:00Z,1,16,crew",
    ];
    assert_eq!(results(query).await, expected);
}

#[tokio::test]
async fn a_stream_is_filtered_and_joined_with_the_builder() {
    let query = async |zones: Frame| {
        Continuous::transform(move |stream| {
            let heavy =
                stream.filter(col("load").gt(lit(1)))?.spatial_join(zones.clone(), Predicate::Within)?;
            heavy.select([col("origin"), col("ship"), col("name"), col("geom")])
        })
    };
    assert_eq!(results(query).await, ["0:4,a,west,,POINT(5 5)", "0:7,b,east,crew,POINT(15 6)"]);
}

#[tokio::test]
async fn an_integer_that_a_float_cannot_hold_keeps_its_digits() {
    let context = kelir::context();
    let upsert = |id: &str, value: kelir::stream::Value| Message::Upsert(Feature::new(id).with("n", value));
    let large = upsert("large", 9_007_199_254_740_993_i64.into());
    let half = upsert("half", 0.5_f64.into());
    for messages in [[large.clone(), half.clone()], [half.clone(), large.clone()]] {
        let layer = LiveLayer::new(LayerOptions::default()).unwrap();
        layer.apply(messages).unwrap();
        context.register("t", layer.frame(&context, "t").unwrap());
        assert_eq!(lines(&context.sql("SELECT n FROM t").await.unwrap()).await, ["0.5", "9007199254740993"]);
    }

    let layer = LiveLayer::new(LayerOptions::default()).unwrap();
    layer.apply([half]).unwrap();
    context.register("t", layer.frame(&context, "t").unwrap());
    layer.apply([large]).unwrap();
    assert_fails(query(&context, "SELECT n FROM t").await, &["9007199254740993", "name the table again"]);
}
