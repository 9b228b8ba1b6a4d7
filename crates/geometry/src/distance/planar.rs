//! The least distance between two shapes in the plane.

use std::cell::Cell;

use super::Range;
use crate::segment::Segment;
use crate::shape::{Form, stop_if};
use crate::topology::{intersects, meets_point};
use crate::{Bounds, Shape, Xy};

/// Up to this many vertices, going through all edges beats a search of their tree.
const MEASURED_WHOLE: usize = 96;
/// And up to this many, if few of them can be within reach.
const FILTERED_WHOLE: usize = 512;

/// `distance` and a little more, to cover the rounding of any distance from within `bounds`.
#[inline]
pub(crate) fn padded(distance: f64, bounds: &Bounds) -> f64 {
    let magnitude = bounds.min.x.abs() + bounds.min.y.abs() + bounds.width() + bounds.height();
    distance + (distance + magnitude) * 1e-12
}

pub(crate) fn to_point(shape: &Shape, p: Xy, range: Range) -> f64 {
    let is_thin = matches!(shape.form, Form::Points | Form::Lines);
    if !is_thin && meets_point(shape, p) {
        return 0.0;
    }
    // A point on a line is at no distance, which rounding can hide.
    let slack = padded(0.0, &shape.bounds);
    let is_reach_short = 8.0 * range.too_far < shape.bounds.width() + shape.bounds.height();
    let distance = if shape.vertex_count() <= if is_reach_short { FILTERED_WHOLE } else { MEASURED_WHOLE } {
        to_each_edge(shape, p, Range { too_far: padded(range.too_far, &shape.bounds), ..range })
    } else {
        to_segment(shape, &Segment { a: p, b: p }, Range { too_far: range.too_far + slack, ..range })
    };
    if is_thin && distance <= slack && meets_point(shape, p) { 0.0 } else { distance }
}

fn to_each_edge(shape: &Shape, p: Xy, range: Range) -> f64 {
    let mut least = f64::INFINITY;
    let _ = shape.segments_near(&Bounds::at(p).expanded(range.too_far, range.too_far), |segment| {
        least = least.min(p.distance(segment.nearest_to(p)));
        stop_if(least <= range.near_enough)
    });
    least
}

pub(crate) fn between(a: &Shape, b: &Shape, mut range: Range) -> f64 {
    if intersects(a, b) {
        return 0.0;
    }
    let (small, large) = if a.vertex_count() <= b.vertex_count() { (a, b) } else { (b, a) };
    let best = Cell::new(f64::INFINITY);
    let too_far = range.too_far;
    let _ = small.edges_where(
        |bounds| bounds.distance(&large.bounds) <= padded(too_far.min(best.get()), bounds),
        |edge| {
            best.set(best.get().min(to_segment(large, &edge.segment, range)));
            range.too_far = too_far.min(best.get());
            stop_if(best.get() <= range.near_enough)
        },
    );
    best.get()
}

/// The distance to a segment that does not meet the shape.
#[inline]
fn to_segment(shape: &Shape, segment: &Segment, range: Range) -> f64 {
    let window = segment.bounds();
    let slack = padded(0.0, &window);
    // Any vertex bounds the distance, which lets the search prune from its first step.
    let start = shape.starts().next();
    let best = Cell::new(start.map_or(f64::INFINITY, |vertex| vertex.distance(segment.nearest_to(vertex))));
    let squared = |distance: f64| (range.too_far.min(distance) * (1.0 + 1e-12) + slack).powi(2).next_up();
    let reach = Cell::new(squared(best.get()));
    let _ = shape.edges_where(
        |bounds| bounds.squared_distance(&window) <= reach.get(),
        |edge| {
            let gap = |p: Xy, to: &Segment| p.distance(to.nearest_to(p));
            let mut least = gap(segment.a, &edge.segment);
            if segment.a != segment.b {
                least = least
                    .min(gap(segment.b, &edge.segment))
                    .min(gap(edge.segment.a, segment))
                    .min(gap(edge.segment.b, segment));
            }
            best.set(best.get().min(least));
            reach.set(squared(best.get()));
            stop_if(best.get() <= range.near_enough)
        },
    );
    best.get()
}
