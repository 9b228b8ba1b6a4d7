//! Changing the vertices and the structure of a geometry, as PostGIS's editors do.

mod homogenize;
mod line;
mod orientation;
mod precision;
mod repeated_points;
mod view;

pub use self::homogenize::homogenize;
pub use self::line::{add_point, remove_point, scroll, set_point};
pub use self::orientation::{force_clockwise, force_counterclockwise, is_clockwise, is_counterclockwise};
pub use self::precision::{quantize, snap_to_grid};
pub use self::repeated_points::remove_repeated_points;
pub use self::view::{remove_points_outside_view, remove_small_parts};
use crate::{Body, Vertex};

/// What a sequence of vertices stands for.
#[derive(Clone, Copy, PartialEq, Eq)]
enum PathKind {
    Line,
    Ring,
}

impl PathKind {
    fn min_vertices(self) -> usize {
        match self {
            PathKind::Line => 2,
            PathKind::Ring => 4,
        }
    }
}

/// Lets `edit` remove vertices from each line and ring, and drops those that are left with too few.
/// A polygon goes with its shell, and a collection loses its empty members.
fn thin(body: &mut Body, edit: &impl Fn(&mut Vec<Vertex>, PathKind)) {
    let edit_path = |path: &mut Vec<Vertex>, kind: PathKind| {
        edit(path, kind);
        if path.len() < kind.min_vertices() {
            path.clear();
        }
    };
    match body {
        Body::Point(_) => {}
        Body::Line(line) => edit_path(line, PathKind::Line),
        Body::Polygon(rings) => {
            rings.iter_mut().for_each(|ring| edit_path(ring, PathKind::Ring));
            let has_shell = rings.first().is_some_and(|shell| !shell.is_empty());
            rings.retain(|ring| has_shell && !ring.is_empty());
        }
        Body::Multi(_, members) => {
            members.iter_mut().for_each(|member| thin(member, edit));
            members.retain(|member| !member.is_empty());
        }
    }
}
