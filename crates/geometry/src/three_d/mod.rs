//! Distances and lengths in Cartesian space, with Z as the third axis.
//!
//! As in PostGIS, a geometry without Z is taken to be at any height, not at height 0.

mod face;
mod length;
mod nearest;

pub use self::length::{interpolate, length, perimeter};
use crate::distance::Vector;
use crate::encoding::boxes::Corners;
use crate::{Body, Dims, Geometry, Vertex};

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
    if extreme == Extreme::Nearest {
        return nearest::nearest_pair(a, b);
    }
    let targets = outline(b);
    let pairs = outline(a).into_iter().flat_map(|from| targets.iter().map(move |to| [from, *to]));
    pairs.reduce(|best, pair| if gap(pair) > gap(best) { pair } else { best })
}

fn find_pair_in_plane(a: &Geometry, b: &Geometry, extreme: Extreme) -> Option<Pair> {
    let flat = |geometry: &Geometry| geometry.clone().with_dims(Dims::default()).body;
    find_pair(&flat(a), &flat(b), extreme)
}

/// The vertical line through `foot` that spans the heights of `other`.
fn vertical_line(foot: Vector, other: &Body) -> Option<Body> {
    let Corners { min, max } = Corners::around(other.paths().into_iter().flatten())?;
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
pub fn connecting_line(a: &Geometry, b: &Geometry, extreme: Extreme) -> Option<Geometry> {
    let pair = match (a.dims.z, b.dims.z) {
        (false, true) => {
            let [foot, _] = find_pair_in_plane(a, b, extreme)?;
            find_pair(&vertical_line(foot, &b.body)?, &b.body, extreme)
        }
        (true, false) => {
            let [_, foot] = find_pair_in_plane(a, b, extreme)?;
            find_pair(&a.body, &vertical_line(foot, &a.body)?, extreme)
        }
        _ => find_pair(&a.body, &b.body, extreme),
    };
    let dims = Dims { z: a.dims.z || b.dims.z, m: false };
    Some(Geometry { dims, body: Body::Line(pair?.map(vertex).to_vec()) })
}
