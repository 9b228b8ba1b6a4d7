//! Distances and lengths in Cartesian space, with Z as the third axis.
//!
//! As in PostGIS, a geometry without Z is taken to be at any height, not at height 0.

mod box_tree;
mod face;
mod length;
mod nearest;

use self::box_tree::{Box3, BoxTree};
pub use self::length::{interpolate, length, perimeter};
use crate::distance::Vector;
use crate::encoding::boxes::Corners;
use crate::lines::closest_points;
use crate::{Body, Dims, Geometry, Result, Vertex};

/// Which pair of points of two geometries is meant.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Extreme {
    /// The two that are nearest to each other.
    Nearest,
    /// The two that are farthest apart.
    Farthest,
}

/// A point of the first geometry, and one of the second.
type Pair = [Vector; 2];

fn position(vertex: &Vertex) -> Vector {
    Vector(vertex.x, vertex.y, vertex.z)
}

fn vertex(Vector(x, y, z): Vector) -> Vertex {
    Vertex { x, y, z, m: 0.0 }
}

fn gap([from, to]: Pair) -> f64 {
    (to - from).length()
}

/// The vertices of points, lines and shells.
fn outline(body: &Body) -> Vec<Vector> {
    let paths = body.primitives().into_iter().filter_map(|part| part.paths().first().copied());
    paths.flatten().map(position).collect()
}

/// The first of the extreme pairs. `None` if either is empty.
fn find_pair(a: &Body, b: &Body, extreme: Extreme) -> Option<Pair> {
    match extreme {
        Extreme::Nearest => nearest::nearest_pair(a, b),
        Extreme::Farthest => farthest_pair(a, b),
    }
}

/// The tree searches for the least, so distances are negated.
fn farthest_pair(a: &Body, b: &Body) -> Option<Pair> {
    let targets = outline(b);
    let sources = outline(a);
    let tree = BoxTree::new(targets.iter().map(|&to| Box3::around([to], 0.0)));
    let mut best = [*sources.first()?, *targets.first()?];
    for from in sources {
        let own = Box3::around([from], 0.0);
        let bound = |other: &Box3| -own.max_distance(other);
        let guessed = tree.guess(&bound).map_or(0.0, |to| gap([from, targets[to]]));
        tree.search(&bound, -guessed.max(gap(best)), |to| {
            if gap([from, targets[to]]) > gap(best) {
                best = [from, targets[to]];
            }
            -gap(best)
        });
    }
    Some(best)
}

fn find_pair_in_plane(a: &Geometry, b: &Geometry, extreme: Extreme) -> Option<Pair> {
    let flat = |geometry: &Geometry| geometry.clone().with_dims(Dims::default()).body;
    find_pair(&flat(a), &flat(b), extreme)
}

/// The vertical line through `foot` that spans the heights of `other`, apart from its holes.
fn vertical_line(foot: Vector, other: &Body) -> Option<Body> {
    let Corners { min, max } = Corners::around(other.outer_paths().into_iter().flatten())?;
    Some(Body::Line([min[2], max[2]].map(|z| Vertex { z, ..vertex(foot) }).to_vec()))
}

/// The smallest or the largest distance, which is that in the plane unless both have Z. `None` if either is empty.
pub fn distance(a: &Geometry, b: &Geometry, extreme: Extreme) -> Option<f64> {
    let has_heights = a.dims.z && b.dims.z;
    let pair =
        if has_heights { find_pair(&a.body, &b.body, extreme) } else { find_pair_in_plane(a, b, extreme) };
    pair.map(gap)
}

/// The shortest or the longest line from `a` to `b`, which has Z if either has. `None` if either is empty.
pub fn connecting_line(a: &Geometry, b: &Geometry, extreme: Extreme) -> Result<Option<Geometry>> {
    let pair = if a.dims.z && b.dims.z {
        find_pair(&a.body, &b.body, extreme)
    } else {
        let in_plane = match extreme {
            // Of equally near pairs, PostGIS takes that of `ST_ShortestLine`.
            Extreme::Nearest => {
                closest_points(&a.body, &b.body)?.map(|ends| ends.map(|end| Vector(end.x, end.y, 0.0)))
            }
            Extreme::Farthest => find_pair_in_plane(a, b, extreme),
        };
        in_plane.and_then(|pair| with_heights(pair, a, b, extreme))
    };
    let dims = Dims { z: a.dims.z || b.dims.z, m: false };
    Ok(pair.map(|pair| Geometry { dims, body: Body::Line(pair.map(vertex).to_vec()) }))
}

/// Lifts the extreme pair in the plane to the heights of the one geometry that has Z, if one has.
fn with_heights([from, to]: Pair, a: &Geometry, b: &Geometry, extreme: Extreme) -> Option<Pair> {
    if a.dims.z {
        find_pair(&a.body, &vertical_line(to, &a.body)?, extreme)
    } else if b.dims.z {
        find_pair(&vertical_line(from, &b.body)?, &b.body, extreme)
    } else {
        Some([from, to])
    }
}
