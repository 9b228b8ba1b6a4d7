//! Plugins, pins, explanations and execution.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use futures::TryStreamExt;
use kelir::geo::Point;
use kelir::plugin::logical::{LogicalPlan, placeholder};
use kelir::plugin::{Phase, Planner, Plugin, Registry, Rewrite, Variant};
use kelir::prelude::*;
use kelir::{Error, Profile};

use crate::support::{Database, assert_fails, lines, platforms_of, query};

fn points(context: &Context, rows: u32) -> Frame {
    context.geometries("points", (0..rows).map(|i| Point::new(f64::from(i), 0.0)), None).unwrap()
}

#[tokio::test]
async fn a_missing_plugin_is_named() {
    let missing = |outcome: kelir::Result<()>| match outcome {
        Err(Error::MissingPlugin { plugin, .. }) => plugin,
        other => panic!("{other:?}"),
    };
    let bare = Context::new().with_plugin(kelir::KnownPlugins).with_plugin(Local::default());
    assert_eq!(missing(bare.sql("SELECT ST_Point(1, 2)").await.map(drop)), "spatial");
    assert_eq!(
        missing(points(&bare, 1).spatial_join(points(&bare, 1), Predicate::Equals).map(drop)),
        "spatial"
    );
    assert_eq!(missing(bare.table("pg.parks").await.map(drop)), "postgis");
    assert_eq!(
        missing(points(&bare, 2).sort([col("id").sort(true, true)]).unwrap().collect().await.map(drop)),
        "datafusion"
    );
    assert_eq!(missing(points(&bare, 2).on(PostGis::ID).unwrap().collect().await.map(drop)), "postgis");
}

#[tokio::test]
async fn the_spatial_plugin_can_be_registered_for_one_platform() {
    let context = Context::new()
        .with_plugin(Spatial::on(DataFusion::ID))
        .with_plugin(Local::default())
        .with_plugin(DataFusion::default());
    let pairs = points(&context, 3).spatial_join(points(&context, 5), Predicate::Equals).unwrap();
    assert_eq!(platforms_of(&pairs.explain().await.unwrap(), "SpatialJoin"), ["datafusion"]);
    assert_eq!(pairs.count().await, Ok(3));
    assert_fails(pairs.on(Local::ID).unwrap().count().await, &["SpatialJoin is pinned to local"]);
}

#[tokio::test]
async fn a_pin_is_strict_and_a_preference_is_not() {
    let context = Database::new("").await.context().await;
    let doubled = |context: &Context| points(context, 3).map("twice", [col("id")], |id: i64| id * 2).unwrap();
    assert_fails(
        doubled(&context).on(PostGis::ID).unwrap().collect().await,
        &["Projection is pinned to postgis"],
    );
    let preferring = doubled(&context.with_platform(PostGis::ID)).select([col("twice")]).unwrap();
    assert_eq!(lines(&preferring).await, ["0", "2", "4"]);
}

#[tokio::test]
async fn one_query_can_visit_every_platform_and_keep_its_order() {
    let context = Database::new("").await.context().await;
    let frame = points(&context, 30_000).filter(col("id").gt(lit(9))).unwrap().on(DataFusion::ID).unwrap();
    let frame = frame.sort([col("id").sort(false, false)]).unwrap().on(PostGis::ID).unwrap();
    let frame = frame.with_column("half", col("id") / lit(2)).unwrap().on(Local::ID).unwrap();
    let frame = frame
        .filter(col("half").gt(lit(5)))
        .unwrap()
        .on(DataFusion::ID)
        .unwrap()
        .select([col("id")])
        .unwrap();
    let ids: Vec<i64> =
        crate::support::rows(&frame).await.unwrap().iter().map(|row| row[0].parse().unwrap()).collect();
    assert!(ids.into_iter().eq((12..30_000).rev()));

    let plan = frame.analyze().await.unwrap();
    assert_eq!(platforms_of(&plan, "Filter"), ["datafusion"; 2]);
    assert!(plan.operators.iter().all(|operator| operator.actual_rows >= Some(29_988)), "{plan}");
    assert!(
        plan.to_string().contains("Sent: SELECT") && plan.to_dot().contains("label=\"postgis\""),
        "{plan}"
    );
    let json: serde_json::Value = serde_json::from_str(&plan.to_json()).unwrap();
    assert_eq!(json["operators"][1]["inputs"], serde_json::json!([0]));
}

#[tokio::test]
async fn a_shared_subplan_is_stored_or_read_again_by_cost() {
    let context = kelir::context();
    context.register("points", points(&context, 50_000));
    let sql = "WITH near AS (SELECT id FROM points WHERE ST_X(geom) < 9) SELECT count(id) FROM (SELECT * FROM near UNION ALL SELECT * FROM near)";
    for (weight, filters) in [(0.0, 1), (1.0, 2)] {
        let frame = context
            .clone()
            .with_profile(Profile::default().with_weight("memory.byte", weight))
            .sql(sql)
            .await
            .unwrap();
        assert_eq!(platforms_of(&frame.explain().await.unwrap(), "Filter").len(), filters);
        assert_eq!(lines(&frame).await, ["18"]);
    }
}

#[tokio::test]
async fn many_shared_subplans_and_deep_sql_still_plan() {
    let context = kelir::context();
    context.register("points", points(&context, 40));
    let parts: Vec<_> =
        (0..50).map(|i| format!("SELECT id FROM points WHERE id + 1 = {}", i % 25 + 1)).collect();
    assert_eq!(
        query(&context, &format!("SELECT count(*) FROM ({})", parts.join(" UNION ALL "))).await.unwrap(),
        [["50"]]
    );
    assert_fails(
        query(&context, &format!("SELECT {}1{}", "(".repeat(5000), ")".repeat(5000))).await,
        &["nested more than"],
    );
    assert_fails(
        query(&context, &format!("SELECT id{} FROM points", " + id".repeat(50_000))).await,
        &["nested more than"],
    );
}

#[tokio::test]
async fn a_merged_key_keeps_its_spelling_through_a_long_chain_of_joins() {
    let context = kelir::context();
    context.script(r#"CREATE VIEW t AS SELECT 1 AS "Key""#).await.unwrap();
    let chain = |kind: &str, joins: usize| {
        let joins: String = (0..joins).map(|i| format!(" {kind} JOIN t t{i} USING (key)")).collect();
        format!("SELECT * FROM t{joins}")
    };
    for sql in [chain("FULL", 2), chain("RIGHT", 2), chain("LEFT", 100)] {
        let frame = context.sql(&sql).await.unwrap();
        assert!(frame.explain().await.unwrap().to_string().contains("Join"));
        let schema = frame.schema().unwrap();
        assert_eq!(schema.fields().iter().map(|field| field.name()).collect::<Vec<_>>(), ["Key"]);
    }
}

#[tokio::test]
async fn work_follows_the_reader_and_stops_with_it() {
    let context = kelir::context().with_threads(2).unwrap();
    let calls = Arc::new(AtomicUsize::new(0));
    let counter = calls.clone();
    let counted = points(&context, 1_000_000)
        .filter_with([col("id")], move |_: i64| counter.fetch_add(1, Relaxed) < usize::MAX)
        .unwrap();
    let mut rows = counted.on(Local::ID).unwrap().stream().await.unwrap();
    assert!(rows.try_next().await.unwrap().is_some());
    drop(rows);
    // The closure, and with it the counter, is dropped when the last worker has let go.
    while Arc::strong_count(&calls) > 1 {
        tokio::time::sleep(std::time::Duration::from_millis(5)).await;
    }
    assert!(calls.load(Relaxed) < 500_000, "{calls:?}");
}

#[tokio::test]
async fn a_panic_in_a_closure_is_an_error() {
    for platform in [Local::ID, DataFusion::ID] {
        let frame = points(&kelir::context(), 3)
            .filter_with([col("id")], |id: i64| id < 2 || panic!("no {id}"))
            .unwrap();
        assert_fails(frame.on(platform).unwrap().count().await, &["your closure panicked: no 2"]);
    }
}

#[tokio::test]
async fn metres_on_longitude_and_latitude_get_a_warning() {
    let (sender, warnings) = std::sync::mpsc::channel();
    let context = kelir::context().with_warnings(move |warning| sender.send(warning.to_owned()).unwrap());
    context.register("places", context.read_bytes("places.csv", "lon,lat\n1,2").await.unwrap());
    for (condition, expected) in [
        ("ST_DWithin(geom, geom, 500)", 1),
        ("ST_Distance(geom, geom) < 500", 1),
        ("ST_DWithin(geom, geom, 0.5)", 0),
    ] {
        query(&context, &format!("SELECT * FROM places WHERE {condition}")).await.unwrap();
        assert_eq!(
            warnings
                .try_iter()
                .filter(|warning| warning.contains("500 as degrees") && warning.contains("Sphere"))
                .count(),
            expected
        );
    }
}

/// Offers one variant of every plan.
struct Varying(fn(Frame) -> kelir::Result<Frame>);

impl Plugin for Varying {
    fn register(self, registry: &mut Registry) {
        registry.add_rewrite(self);
    }
}

impl Rewrite for Varying {
    fn phase(&self) -> Phase {
        Phase::After
    }

    fn rewrite(&self, plan: LogicalPlan, _: &Planner<'_>) -> kelir::Result<LogicalPlan> {
        Ok(plan)
    }

    fn variants(&self, plan: &LogicalPlan, _: &Planner<'_>) -> kelir::Result<Vec<Variant>> {
        let varied = (self.0)(Frame::new(&Context::new(), plan.clone()))?;
        Ok(vec![Variant::new("varied", varied.plan().clone())])
    }
}

#[tokio::test]
async fn a_faulty_variant_fails_the_query_and_one_without_a_platform_does_not() {
    let on_missing_server = kelir::context().with_plugin(Varying(|frame| frame.on(PostGis::ID)));
    assert_eq!(points(&on_missing_server, 3).count().await, Ok(3));

    let faulty = kelir::context().with_plugin(Varying(|frame| frame.with_column("n", placeholder("$lost"))));
    assert_fails(points(&faulty, 3).count().await, &["the parameter $lost has no value"]);
}
