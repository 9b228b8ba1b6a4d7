//! Grouping geometries that lie near each other.

use kelir_core::arrow::array::{ArrayRef, AsArray};
use kelir_geometry::{
    Body, Dims, Geometry, Layer, Result, WeightedPoint, clusters_intersecting, clusters_within, kmeans,
};

use super::*;
use crate::wkb_column::Views;

/// The k-means cluster of NULL and EMPTY.
const NO_CLUSTER: i32 = -1;

const DISTANCE: Parameter = float("distance");

type IsCancelled<'a> = &'a (dyn Fn() -> bool + Sync);

fn layer(column: &ArrayRef) -> Result<Layer> {
    Layer::new(Views(column.as_binary_view().clone()))
}

fn numbers(clusters: Vec<Option<u32>>) -> Vec<Output> {
    clusters.into_iter().map(|cluster| Output::from(cluster.map(|number| number as usize))).collect()
}

/// An array with a collection for each cluster, or NULL if there is none.
fn collections(column: &ArrayRef, clusters: &[Option<u32>], convert: fn(Geometry) -> Geometry) -> Outcome {
    let Some(&last) = clusters.iter().flatten().max() else {
        return Ok(Output::Null);
    };
    let mut members = vec![Vec::new(); last as usize + 1];
    for (wkb, &cluster) in column.as_binary_view().iter().zip(clusters) {
        if let Some((wkb, cluster)) = wkb.zip(cluster) {
            members[cluster as usize].push(wkb);
        }
    }
    let mut all = Vec::new();
    for cluster in members {
        let parts = cluster.into_iter().map(|wkb| Geometry::from_wkb(wkb).map(convert));
        let mut collection = Geometry::collect(parts.collect::<Result<_>>()?)?;
        if let Body::Multi(kind, _) = &mut collection.body {
            *kind = kelir_geometry::Kind::GeometryCollection;
        }
        all.push(collection.to_wkb());
    }
    ok(Output::list(all))
}

fn within(column: &ArrayRef, distance: f64, is_cancelled: IsCancelled<'_>) -> Outcome {
    collections(column, &clusters_within(layer(column)?, distance, is_cancelled)?, |geometry| geometry)
}

/// PostGIS passes the members through GEOS, which drops M, and the Z of an empty geometry.
fn intersecting(column: &ArrayRef, is_cancelled: IsCancelled<'_>) -> Outcome {
    collections(column, &clusters_intersecting(layer(column)?, is_cancelled)?, |geometry| {
        let z = geometry.dims.z && !geometry.body.is_empty();
        geometry.with_dims(Dims { z, m: false })
    })
}

fn within_window(rows: &Rows<'_>) -> Result<Vec<Output>> {
    let first = rows.row(0);
    if first.is_null(1) {
        return refuse("the distance must not be NULL".into());
    }
    clusters_within(layer(&rows.columns[0])?, first.float(1), &|| rows.is_cancelled()).map(numbers)
}

fn kmeans_window(rows: &Rows<'_>) -> Result<Vec<Output>> {
    let first = rows.row(0);
    if first.is_null(1) || first.integer(1) <= 0 {
        return Ok(rows.iter().map(|_| Output::Null).collect());
    }
    let k = first.integer(1) as usize;
    if k > rows.count {
        return refuse(format!("k is {k}, but the partition has only {} rows", rows.count));
    }
    let max_radius = (!first.is_null(2) && first.float(2) > 0.0).then(|| first.float(2));
    let mut points = Vec::new();
    let mut point_rows = Vec::new();
    for (row, arguments) in rows.iter().enumerate() {
        if !arguments.is_null(0)
            && let Some(point) = WeightedPoint::of(&arguments.geometry(0)?)?
        {
            points.push(point);
            point_rows.push(row);
        }
    }
    let mut outputs = Vec::from_iter(rows.iter().map(|_| Output::Integer(NO_CLUSTER)));
    for (row, cluster) in point_rows.into_iter().zip(kmeans(&points, k, max_radius, &|| rows.is_cancelled())?)
    {
        outputs[row] = cluster.into();
    }
    Ok(outputs)
}

pub(super) static ALL: &[Function] = &[
    Function::new("ST_ClusterKMeans", &[GEOM, integer("k"), float("max_radius").or_null()], Kind::Integer, "Returns the row's cluster among `k`, by k-means in 3D with a point's M as its weight. Clusters wider than `max_radius` are split. NULL and EMPTY get -1.")
        .window(kmeans_window)
        .called_on_null()
        .example("ST_ClusterKMeans(ST_Point(i * i, 0), 2) OVER () FROM generate_series(1, 4) i"),
    Function::new("ST_ClusterWithin", &[GEOM, DISTANCE], Kind::GEOMETRIES, "Gathers into one collection each set of geometries that are linked by gaps of at most `distance`.")
        .aggregate(|rows| within(&rows.columns[0], rows.row(0).float(1), &|| rows.is_cancelled()))
        .example("ST_ClusterWithin(ST_Point(i * i, 0), 3) FROM generate_series(1, 3) i"),
    Function::new("ST_ClusterWithin", &[GEOMS, DISTANCE], Kind::GEOMETRIES, "Gathers into one collection each set of items that are linked by gaps of at most `distance`.")
        .row(|a| within(&a.items(0), a.float(1), &|| false))
        .example("ST_ClusterWithin(ARRAY[ST_Point(0, 0), ST_Point(1, 0), ST_Point(9, 0)], 1.25)"),
    Function::new("ST_ClusterWithinWin", &[GEOM, DISTANCE], Kind::Integer, "Returns the row's cluster, where gaps of at most `distance` link geometries.")
        .window(within_window)
        .compared(Comparison::Clusters)
        .since_postgis(4)
        .example("ST_ClusterWithinWin(ST_Point(i * i, 0), 3) OVER () FROM generate_series(1, 3) i"),
    Function::new("ST_ClusterIntersecting", &[GEOM], Kind::GEOMETRIES, "Gathers into one collection each set of geometries that are linked by intersections. Drops M.")
        .aggregate(|rows| intersecting(&rows.columns[0], &|| rows.is_cancelled()))
        .z_since_geos(12)
        .example("ST_ClusterIntersecting(ST_MakeEnvelope(i * i, 0, i * i + 3, 1)) FROM generate_series(1, 3) i"),
    Function::new("ST_ClusterIntersecting", &[GEOMS], Kind::GEOMETRIES, "Gathers into one collection each set of items that are linked by intersections. Drops M.")
        .row(|a| intersecting(&a.items(0), &|| false))
        .z_since_geos(12)
        .example("ST_ClusterIntersecting(ARRAY[ST_MakeEnvelope(0, 0, 2, 2), ST_Point(1, 1), ST_Point(9, 0)])"),
    Function::new("ST_ClusterIntersectingWin", &[GEOM], Kind::Integer, "Returns the row's cluster, where intersections link geometries.")
        .window(|rows| clusters_intersecting(layer(&rows.columns[0])?, &|| rows.is_cancelled()).map(numbers))
        .compared(Comparison::Clusters)
        .since_postgis(4)
        .example("ST_ClusterIntersectingWin(ST_MakeEnvelope(i * i, 0, i * i + 3, 1)) OVER () FROM generate_series(1, 3) i"),
];
