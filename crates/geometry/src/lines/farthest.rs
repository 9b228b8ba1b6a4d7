//! The two points, one of each geometry, that are farthest apart.

use std::cell::Cell;
use std::ops::ControlFlow;

use super::prepare;
use crate::{Body, Bounds, Geometry, Result, Xy};

/// The vertex of `a` and the vertex of `b` that are farthest apart. Of equal pairs it gives the first along
/// their convex hulls, as PostGIS does. `None` if either is empty.
pub fn farthest_points(a: &Geometry, b: &Geometry) -> Result<Option<[Xy; 2]>> {
    let a = a.convex_hull().body;
    let b = b.convex_hull().body;
    if a.dimension() > b.dimension() {
        return Ok(between_hulls(&b, &a)?.map(|[on_b, on_a]| [on_a, on_b]));
    }
    between_hulls(&a, &b)
}

fn between_hulls(a: &Body, b: &Body) -> Result<Option<[Xy; 2]>> {
    let shape = prepare(b)?;
    let longest = Cell::new(f64::NEG_INFINITY);
    let mut pair = None;
    for from in a.paths().into_iter().flatten().map(|vertex| vertex.xy()) {
        let _ = shape.edges_where(
            |bounds| max_distance(from, bounds) > longest.get(),
            |edge| {
                for to in [edge.segment.a, edge.segment.b] {
                    if from.distance(to) > longest.get() {
                        longest.set(from.distance(to));
                        pair = Some([from, to]);
                    }
                }
                ControlFlow::Continue(())
            },
        );
    }
    Ok(pair)
}

/// The distance to the farthest corner of a box.
fn max_distance(from: Xy, bounds: &Bounds) -> f64 {
    let farther = |at: f64, min: f64, max: f64| if at - min > max - at { min } else { max };
    from.distance(Xy::new(
        farther(from.x, bounds.min.x, bounds.max.x),
        farther(from.y, bounds.min.y, bounds.max.y),
    ))
}
