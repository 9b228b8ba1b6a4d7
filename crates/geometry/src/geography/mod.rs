//! Measures and constructors for PostGIS's `geography`: longitude and latitude, joined by great-circle arcs.
//!
//! Distances between the rows of layers, which joins need too, are behind [`Metric`](crate::Metric).

mod centroid;
mod covers;
mod geocentric;
mod latitudes;
mod linear;
mod planar;
mod projection;
mod range;
mod segmentize;
mod spheroid;

pub use self::centroid::centroid;
pub use self::covers::covers;
pub(crate) use self::geocentric::box_direction;
pub use self::geocentric::boxes_intersect;
pub use self::linear::MeasuredLine;
pub use self::planar::{buffer, intersection};
pub use self::range::{coerce, is_in_range, on_globe};
pub use self::segmentize::segmentize;
pub use self::spheroid::{Spheroid, nearest_points};
use crate::distance::vector::{Arc, TOUCHING_ANGLE, Vector};
use crate::error::refuse;
use crate::{Result, Vertex};

/// The most vertices that a function adds to one geography.
const MAX_NEW_VERTICES: usize = 10_000_000;

/// The edge between two vertices. Antipodes have none, since every great circle through one meets the other.
fn edge(from: Vertex, to: Vertex) -> Result<Arc> {
    let arc = Arc { a: Vector::at(from.xy()), b: Vector::at(to.xy()) };
    if (arc.a + arc.b).length() <= TOUCHING_ANGLE {
        return refuse(format!(
            "the edge from ({} {}) to ({} {}) joins antipodes: add a vertex between them",
            from.x, from.y, to.x, to.y
        ));
    }
    Ok(arc)
}
