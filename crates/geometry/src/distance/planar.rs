//! The least distance between two shapes in the plane.

use std::cell::Cell;

use super::Range;
use crate::segment::Segment;
use crate::shape::{Form, stop_if};
use crate::topology::{intersects, meets_point};
use crate::{Bounds, Shape, Xy};

/// Up to this many vertices, going through all edges beats a search of their tree.
const MEASURED_WHOLE: usize = 96;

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
    let distance = if shape.vertex_count() <= MEASURED_WHOLE {
        to_each_edge(shape, p, Range { too_far: padded(range.too_far, &shape.bounds), ..range })
    } else {
        to_segment(shape, &Segment { a: p, b: p }, Range { too_far: range.too_far + slack, ..range })
    };
    if is_thin && distance <= slack && meets_point(shape, p) { 0.0 } else { distance }
}

/// Which edges come within reach cannot be foreseen, so they are marked without a branch, and only
/// those are measured.
fn to_each_edge(shape: &Shape, p: Xy, range: Range) -> f64 {
    let Bounds { min, max } = Bounds::at(p).expanded(range.too_far, range.too_far);
    let sides = |at: &Xy| {
        u8::from(at.x < min.x)
            | u8::from(at.y < min.y) << 1
            | u8::from(at.x > max.x) << 2
            | u8::from(at.y > max.y) << 3
    };
    let mut least = f64::INFINITY;
    for (_, path) in shape.paths() {
        let mut outside = [0; MEASURED_WHOLE];
        outside.iter_mut().zip(path).for_each(|(outside, at)| *outside = sides(at));
        let edges = outside[..path.len()].windows(2).rev();
        let mut near = edges.fold(0_u128, |near, ends| near << 1 | u128::from(ends[0] & ends[1] == 0));
        while near != 0 {
            let i = near.trailing_zeros() as usize;
            near &= near - 1;
            least = least.min(p.distance(Segment { a: path[i], b: path[i + 1] }.nearest_to(p)));
            if least <= range.near_enough {
                return least;
            }
        }
    }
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
