//! Operations on lines in the plane, with PostGIS's semantics: nearest and farthest points, linear referencing,
//! smoothing and trajectories. Those that GEOS computes are in [`geos::lines`](crate::geos::lines).

mod chaikin;
mod clip;
mod closest;
mod crossing;
mod effective_area;
mod extend;
mod farthest;
mod fractions;
mod measures;
mod segmentize;
mod split;
mod trajectory;

pub use self::chaikin::chaikin;
pub use self::clip::{locate_between, locate_between_elevations};
pub use self::closest::closest_points;
pub use self::crossing::crossing_direction;
pub use self::effective_area::{set_effective_area, simplify_by_area};
pub use self::extend::{extend, project_beyond};
pub use self::farthest::farthest_points;
pub use self::fractions::{interpolate_points, substring};
pub use self::measures::{add_measure, filter_by_measure, locate_along, measure_at};
pub use self::segmentize::segmentize;
pub use self::split::split;
pub use self::trajectory::{Approach, closest_approach, is_valid_trajectory};
use crate::error::refuse;
use crate::primitives::segment::Segment;
use crate::{Body, Geometry, Kind, Result, Shape, Vertex};

/// The most vertices that an argument can make an operation generate.
const MAX_VERTICES: usize = 10_000_000;

pub(crate) fn wrong_kind<T>(needed: &str, found: &Body) -> Result<T> {
    refuse(format!("it needs {needed}, but got a {}", found.kind().name()))
}

fn check_vertex_count(count: f64) -> Result<()> {
    if count <= MAX_VERTICES as f64 {
        return Ok(());
    }
    refuse(format!("the result would have more than {MAX_VERTICES} vertices"))
}

fn as_line(body: &Body) -> Result<&[Vertex]> {
    match body {
        Body::Line(line) => Ok(line),
        other => wrong_kind("a LineString", other),
    }
}

pub(crate) fn prepare(body: &Body) -> Result<Shape> {
    Shape::from_wkb(&Geometry::flat(body.clone()).to_wkb())
}

fn segments(path: &[Vertex]) -> impl Iterator<Item = Segment> {
    path.windows(2).map(|ends| Segment { a: ends[0].xy(), b: ends[1].xy() })
}

/// The vertex at `fraction` of the way from `a` to `b`, in all four ordinates. Exact at both ends.
fn interpolate(a: Vertex, b: Vertex, fraction: f64) -> Vertex {
    if fraction == 1.0 {
        return b;
    }
    let between = |from: f64, to: f64| from + (to - from) * fraction;
    Vertex { x: between(a.x, b.x), y: between(a.y, b.y), z: between(a.z, b.z), m: between(a.m, b.m) }
}

/// Appends a vertex unless it equals the last one in all ordinates.
fn push_distinct(path: &mut Vec<Vertex>, vertex: Vertex) {
    if path.last() != Some(&vertex) {
        path.push(vertex);
    }
}

fn line_or_point(path: Vec<Vertex>) -> Body {
    if path.len() == 1 { Body::Point(Some(path[0])) } else { Body::Line(path) }
}

/// A `MultiLineString`, or a collection if some of the pieces are points.
fn collect_pieces(pieces: Vec<Body>) -> Body {
    let has_points = pieces.iter().any(|piece| piece.kind() == Kind::Point);
    Body::Multi(if has_points { Kind::GeometryCollection } else { Kind::MultiLineString }, pieces)
}

/// Replaces each line and ring. The second argument of `change` is true for a ring.
fn map_paths(body: &Body, change: &impl Fn(&[Vertex], bool) -> Vec<Vertex>) -> Body {
    match body {
        Body::Point(_) => body.clone(),
        Body::Line(line) => Body::Line(change(line, false)),
        Body::Polygon(rings) => Body::Polygon(rings.iter().map(|ring| change(ring, true)).collect()),
        Body::Multi(kind, members) => {
            Body::Multi(*kind, members.iter().map(|member| map_paths(member, change)).collect())
        }
    }
}

/// The multi type that a geometry has or could be a member of.
pub(crate) fn multi_kind(body: &Body) -> Kind {
    match body {
        Body::Multi(kind, _) => *kind,
        single => single.kind().multi(),
    }
}

fn is_puntal(body: &Body) -> bool {
    multi_kind(body) == Kind::MultiPoint
}
