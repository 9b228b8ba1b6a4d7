//! The nearest points of two geometries, by comparing the vertices, edges and faces that their boxes do not rule out.

use super::box_tree::{Box3, BoxTree};
use super::face::Face;
use super::{Pair, gap, position};
use crate::distance::Vector;
use crate::{Body, Vertex};

/// The squared sine of the angle below which two segments count as parallel.
const PARALLEL_TOLERANCE: f64 = 1e-14;

type Segment = [Vector; 2];

/// The first of the nearest pairs. `None` if either is empty.
pub(super) fn nearest_pair(a: &Body, b: &Body) -> Option<Pair> {
    let mut search = Search { best: None, distance: f64::INFINITY, is_swapped: false };
    let targets = b.primitives();
    let tree = BoxTree::new(targets.iter().copied().map(box_of_part));
    for from in a.primitives() {
        search.among(&tree, box_of_part(from), |search, to| search.parts(from, targets[to]));
    }
    search.best
}

/// The face of a polygon that is not planar can reach beyond the box of its vertices.
fn box_of_part(part: &Body) -> Box3 {
    let margin = match part {
        Body::Polygon(rings) => Face::new(rings).map_or(0.0, |face| face.margin()),
        _ => 0.0,
    };
    Box3::around(part.paths().into_iter().flatten().map(position), margin)
}

/// A single vertex is a segment of no length.
fn segments(path: &[Vertex]) -> impl Iterator<Item = Segment> {
    path.windows(path.len().clamp(1, 2)).map(|ends| [position(&ends[0]), position(&ends[ends.len() - 1])])
}

fn nearest_on([start, end]: Segment, point: Vector) -> Vector {
    let direction = end - start;
    let along = (point - start).dot(direction);
    let squared_length = direction.dot(direction);
    if along <= 0.0 {
        start
    } else if along >= squared_length {
        end
    } else {
        start + direction * (along / squared_length)
    }
}

#[derive(Clone, Copy)]
struct Search {
    best: Option<Pair>,
    distance: f64,
    /// Whether the first argument of each method is from the second geometry.
    is_swapped: bool,
}

impl Search {
    fn offer(&mut self, from: Vector, to: Vector) {
        let distance = gap([from, to]);
        if distance < self.distance {
            self.distance = distance;
            self.best = Some(if self.is_swapped { [to, from] } else { [from, to] });
        }
    }

    /// Calls `compare` for each item of `tree` that may be the nearest to what lies in `own`.
    fn among(&mut self, tree: &BoxTree, own: Box3, compare: impl Fn(&mut Self, usize)) {
        if self.distance == 0.0 {
            return;
        }
        let bound = |other: &Box3| own.min_distance(other);
        // The guess only sets a limit, so that the first of equally near pairs still wins.
        let mut trial = *self;
        if let Some(item) = tree.guess(&bound) {
            compare(&mut trial, item);
        }
        tree.search(&bound, trial.distance, |item| {
            compare(self, item);
            // Nothing is nearer than 0, so the search ends there.
            if self.distance == 0.0 { f64::NEG_INFINITY } else { self.distance }
        });
    }

    fn swapped(&mut self, search: impl FnOnce(&mut Self)) {
        self.is_swapped = true;
        search(self);
        self.is_swapped = false;
    }

    /// For points, lines and polygons.
    fn parts(&mut self, a: &Body, b: &Body) {
        let (Some(&a_path), Some(&b_path)) = (a.paths().first(), b.paths().first()) else {
            return;
        };
        match (a, b) {
            (Body::Polygon(a_rings), Body::Polygon(b_rings)) => {
                self.path_to_polygon(a_path, b_rings);
                self.swapped(|search| search.path_to_polygon(b_path, a_rings));
            }
            (_, Body::Polygon(rings)) => self.path_to_polygon(a_path, rings),
            (Body::Polygon(rings), _) => self.swapped(|search| search.path_to_polygon(b_path, rings)),
            _ => self.path_to_path(a_path, b_path),
        }
    }

    fn path_to_polygon(&mut self, path: &[Vertex], rings: &[Vec<Vertex>]) {
        if let Some(face) = Face::new(rings) {
            let mut previous = None;
            for point in path.iter().map(position) {
                if let Some(foot) = face.foot(point) {
                    self.offer(point, foot);
                    if path.len() == 1 {
                        return;
                    }
                }
                if let Some(crossing) = previous.and_then(|previous| face.crossing(previous, point)) {
                    self.offer(crossing, crossing);
                }
                previous = Some(point);
            }
        }
        for ring in rings {
            self.path_to_path(path, ring);
        }
    }

    fn path_to_path(&mut self, a: &[Vertex], b: &[Vertex]) {
        // A tree does not pay for one search.
        if a.len() <= 2 {
            for from in segments(a) {
                segments(b).for_each(|to| self.segment_to_segment(from, to));
            }
            return;
        }
        let targets = Vec::from_iter(segments(b));
        let tree = BoxTree::new(targets.iter().map(|&to| Box3::around(to, 0.0)));
        for from in segments(a) {
            self.among(&tree, Box3::around(from, 0.0), |search, to| {
                search.segment_to_segment(from, targets[to])
            });
        }
    }

    /// Finds the fractions `s` of `a` and `t` of `b` at which their infinite lines are nearest. If one lies beyond
    /// an end of its segment, then the nearest pair has such an end.
    fn segment_to_segment(&mut self, a: Segment, b: Segment) {
        let u = a[1] - a[0];
        let v = b[1] - b[0];
        let w = a[0] - b[0];
        if v.dot(v) == 0.0 {
            self.offer(nearest_on(a, b[0]), b[0]);
            return;
        }
        let determinant = u.dot(u) * v.dot(v) - u.dot(v) * u.dot(v);
        let mut s = 0.0;
        let mut t = v.dot(w) / v.dot(v);
        if determinant > PARALLEL_TOLERANCE * u.dot(u) * v.dot(v) {
            s = (u.dot(v) * v.dot(w) - v.dot(v) * u.dot(w)) / determinant;
            t = (u.dot(u) * v.dot(w) - u.dot(v) * u.dot(w)) / determinant;
        }
        let end_passed = |[start, end]: Segment, fraction: f64| match fraction {
            ..=0.0 => Some(start),
            1.0.. => Some(end),
            _ => None,
        };
        let a_end = end_passed(a, s);
        let b_end = end_passed(b, t);
        if let Some(end) = a_end {
            self.offer(end, nearest_on(b, end));
        }
        if let Some(end) = b_end {
            self.offer(nearest_on(a, end), end);
        }
        if a_end.is_none() && b_end.is_none() {
            self.offer(a[0] + u * s, b[0] + v * t);
        }
    }
}
