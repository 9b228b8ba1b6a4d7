//! The relational part of the builder, and values in and out.

use kelir::aggregates::{count, sum};
use kelir::geo::{Area, Point, Rect};
use kelir::prelude::*;
use kelir::{Crs, Geo, GeometryType};

use crate::support::{Database, PLATFORMS, assert_fails, lines, platforms_of};

async fn shops(context: &Context) -> Frame {
    context
        .read_bytes("shops.csv", "Shop,Town,Sales,x,y\na,up,5,1,1\nb,up,7,2,2\nc,down,,9,9\n")
        .await
        .unwrap()
}

#[tokio::test]
async fn each_operator_under_a_pin_on_each_platform() {
    let context = Database::new("").await.context().await;
    let shops = shops(&context).await.select([col("shop"), col("town"), col("sales")]).unwrap();
    let same_town = col("shops.town").eq(col("right.town")).and(col("shops.shop").lt(col("right.shop")));
    let cases: [(&str, Frame, &[&str]); 7] = [
        ("Filter", shops.clone().filter(col("sales").gt(lit(5))).unwrap(), &["b up 7"]),
        ("Projection", shops.clone().select([col("sales") * lit(2)]).unwrap(), &["10", "14", "NULL"]),
        (
            "Aggregate",
            shops.clone().aggregate([col("town")], [count(lit(1)), sum(col("sales"))]).unwrap(),
            &["down 1 NULL", "up 2 12"],
        ),
        ("Limit", shops.clone().select([lit(1)]).unwrap().limit(2).unwrap(), &["1", "1"]),
        (
            "Union",
            shops.clone().union(shops.clone()).unwrap(),
            &["a up 5", "a up 5", "b up 7", "b up 7", "c down NULL", "c down NULL"],
        ),
        ("Join", shops.clone().join(shops.clone(), JoinType::Inner, same_town).unwrap(), &["a up 5 b up 7"]),
        (
            "Sort",
            shops.clone().sort([col("sales").sort(true, true)]).unwrap(),
            &["a up 5", "b up 7", "c down NULL"],
        ),
    ];
    for ((name, frame, expected), platform) in
        cases.iter().flat_map(|case| PLATFORMS.map(|platform| (case, platform)))
    {
        let pinned = frame.clone().on(platform.clone()).unwrap();
        if platform == Local::ID && ["Join", "Sort"].contains(name) {
            assert_fails(pinned.collect().await, &[name, "pinned to local"]);
            continue;
        }
        assert_eq!(lines(&pinned).await, *expected, "{name} on {platform}");
        assert!(
            platforms_of(&pinned.explain().await.unwrap(), name).contains(&platform.to_string().as_str()),
            "{name} on {platform}"
        );
    }
}

#[tokio::test]
async fn closures_take_and_give_plain_values_options_and_geometry() {
    let frame = shops(&kelir::context()).await;
    let frame = frame
        .map("label", [col("shop"), col("sales")], |shop: String, sales: Option<i64>| {
            format!("{shop}{sales:?}")
        })
        .unwrap();
    let square = |Geo(at): Geo, side: f64| {
        Point::try_from(at).ok().map(|at| Geo(Rect::new(at, at + Point::new(side, side)).into()))
    };
    let frame = frame.map("geom", [col("geom"), col("sales")], square).unwrap();
    let large =
        frame.clone().filter_with([col("geom")], |Geo(shape): Geo| shape.unsigned_area() > 30.0).unwrap();
    assert_eq!(
        lines(&large.select([col("label"), col("geom")]).unwrap()).await,
        ["bSome(7) POLYGON((2 2,2 9,9 9,9 2,2 2))"]
    );
    let covering = frame.spatial_filter(Predicate::Contains, geometry(Point::new(1.5, 1.5))).unwrap();
    assert_eq!(lines(&covering.select([col("label")]).unwrap()).await, ["aSome(5)"]);
}

#[test]
fn results_keep_their_spelling_and_crs_without_a_runtime() {
    let context = kelir::context();
    context.register("towns", context.read_bytes("towns.csv", "Town,LON,LAT\nup,11,48").wait().unwrap());
    let frame = context.sql(r#"SELECT town, lon AS "LAT", ST_Transform(CASE WHEN lat > 0 THEN geom END, 3857) AS g FROM TOWNS"#).wait().unwrap();
    let batches = frame.stream().wait().unwrap().into_blocking().collect::<kelir::Result<Vec<_>>>().unwrap();
    let schema = batches[0].schema();
    assert_eq!(
        schema.fields().iter().map(|field| field.name().as_str()).collect::<Vec<_>>(),
        ["Town", "LAT", "g"]
    );
    assert_eq!(
        GeometryType::from_metadata(schema.field(2).metadata()),
        Some(GeometryType::planar(Some(Crs::Srid(3857))))
    );
}

#[tokio::test]
async fn mistakes_are_explained() {
    let context = kelir::context();
    let shops = shops(&context).await;
    assert_fails(shops.clone().filter(col("sails").gt(lit(1))), &["sails", "Sales"]);
    assert_fails(
        shops.clone().select([col("shop")]).unwrap().spatial_join(shops.clone(), Predicate::Within),
        &["needs a geometry column"],
    );
    let two = shops.clone().with_column("other", col("geom")).unwrap();
    assert_fails(two.spatial_join(shops.clone(), Predicate::Within), &["several geometry columns", "other"]);
    let [a, b] = [3857, 4326]
        .map(|srid| context.geometries("g", [Point::new(0.0, 0.0)], Some(Crs::Srid(srid))).unwrap());
    assert_fails(
        a.spatial_join(b, Predicate::Within).unwrap().count().await,
        &["EPSG:3857", "EPSG:4326", "ST_Transform"],
    );
    assert_fails(shops.count().wait(), &["use `.await`"]);
}
