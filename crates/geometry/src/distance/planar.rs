//! The minimum distance between two shapes in the plane, by branch and bound over their edges.

use std::cell::Cell;

use super::Cutoffs;
use crate::primitives::segment::Segment;
use crate::shape::{Form, stop_if};
use crate::topology::{intersects, meets_point};
use crate::{Bounds, Shape, Xy};

/// Up to this many vertices, scanning all edges beats searching the edge tree.
const MAX_SCANNED_VERTICES: usize = 96;
/// The same limit for a short search distance, where the box filter rejects most edges.
const MAX_FILTERED_VERTICES: usize = 512;

/// `distance` and a little more, to cover the rounding of any distance from within `bounds`.
#[inline]
pub(crate) fn padded(distance: f64, bounds: &Bounds) -> f64 {
    let magnitude = bounds.min.x.abs() + bounds.min.y.abs() + bounds.width() + bounds.height();
    distance + (distance + magnitude) * 1e-12
}

pub(crate) fn to_point(shape: &Shape, p: Xy, cutoffs: Cutoffs) -> f64 {
    let has_no_area = matches!(shape.form, Form::Points | Form::Lines);
    if !has_no_area && meets_point(shape, p) {
        return 0.0;
    }
    // Rounding can give a point on a line a tiny distance, so such a distance is checked exactly.
    let slack = padded(0.0, &shape.bounds);
    let is_reach_short = 8.0 * cutoffs.too_far < shape.bounds.width() + shape.bounds.height();
    let distance = if shape.vertex_count()
        <= if is_reach_short { MAX_FILTERED_VERTICES } else { MAX_SCANNED_VERTICES }
    {
        to_each_edge(shape, p, Cutoffs { too_far: padded(cutoffs.too_far, &shape.bounds), ..cutoffs })
    } else {
        to_segment(shape, &Segment { a: p, b: p }, Cutoffs { too_far: cutoffs.too_far + slack, ..cutoffs })
    };
    if has_no_area && distance <= slack && meets_point(shape, p) { 0.0 } else { distance }
}

fn to_each_edge(shape: &Shape, p: Xy, cutoffs: Cutoffs) -> f64 {
    let mut shortest = f64::INFINITY;
    let _ = shape.segments_near(&Bounds::at(p).expanded(cutoffs.too_far, cutoffs.too_far), |segment| {
        shortest = shortest.min(p.distance(segment.nearest_to(p)));
        stop_if(shortest <= cutoffs.near_enough)
    });
    shortest
}

pub(crate) fn between(a: &Shape, b: &Shape, mut cutoffs: Cutoffs) -> f64 {
    if intersects(a, b) {
        return 0.0;
    }
    let (small, large) = if a.vertex_count() <= b.vertex_count() { (a, b) } else { (b, a) };
    let best = Cell::new(f64::INFINITY);
    let too_far = cutoffs.too_far;
    let _ = small.edges_where(
        |bounds| bounds.distance(&large.bounds) <= padded(too_far.min(best.get()), bounds),
        |edge| {
            best.set(best.get().min(to_segment(large, &edge.segment, cutoffs)));
            cutoffs.too_far = too_far.min(best.get());
            stop_if(best.get() <= cutoffs.near_enough)
        },
    );
    best.get()
}

/// The distance to a segment that does not meet the shape.
#[inline]
fn to_segment(shape: &Shape, segment: &Segment, cutoffs: Cutoffs) -> f64 {
    let window = segment.bounds();
    let slack = padded(0.0, &window);
    // Any vertex bounds the distance, which lets the search prune from its first step.
    let start = shape.starts().next();
    let best = Cell::new(start.map_or(f64::INFINITY, |vertex| vertex.distance(segment.nearest_to(vertex))));
    let squared = |distance: f64| (cutoffs.too_far.min(distance) * (1.0 + 1e-12) + slack).powi(2).next_up();
    let reach = Cell::new(squared(best.get()));
    let _ = shape.edges_where(
        |bounds| bounds.squared_distance(&window) <= reach.get(),
        |edge| {
            let gap = |p: Xy, to: &Segment| p.distance(to.nearest_to(p));
            let mut shortest = gap(segment.a, &edge.segment);
            if segment.a != segment.b {
                shortest = shortest
                    .min(gap(segment.b, &edge.segment))
                    .min(gap(edge.segment.a, segment))
                    .min(gap(edge.segment.b, segment));
            }
            best.set(best.get().min(shortest));
            reach.set(squared(best.get()));
            stop_if(best.get() <= cutoffs.near_enough)
        },
    );
    best.get()
}
