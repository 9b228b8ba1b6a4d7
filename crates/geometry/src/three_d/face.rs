//! A polygon as a flat surface in space.

use super::box_tree::Box3;
use super::position;
use crate::Vertex;
use crate::distance::Vector;

/// How far a vertex of a planar ring may be from its plane, relative to its distance from the centre.
const PLANAR_TOLERANCE: f64 = 1e-9;

pub(super) struct Face<'a> {
    rings: &'a [Vec<Vertex>],
    centre: Vector,
    /// Of any length but zero.
    normal: Vector,
    /// Holds every point of the face.
    bounds: Box3,
}

/// The normal that PostGIS gives to a ring that is not planar: a sum over three sectors, each weighted by the
/// inverse of its area. `spokes` lead from the centre to the vertices of the closed ring.
fn sampled_normal(spokes: &[Vector]) -> Vector {
    let count = spokes.len() - 1;
    let mut normal = Vector::default();
    for sector in 0..3 {
        let start = sector * count / 3;
        let product = spokes[start].cross(spokes[start + count / 3]);
        if product != Vector::default() {
            normal = normal + product * product.dot(product).recip();
        }
    }
    normal
}

/// An upper bound on the way from a vertex to the plane, along the axis that is nearest to the normal. That way is
/// at most √3 times the distance.
fn margin(shell: &[Vertex], centre: Vector, normal: Vector) -> f64 {
    let offsets = shell.iter().map(|vertex| (position(vertex) - centre).dot(normal).abs());
    2.0 * offsets.fold(0.0, f64::max) / normal.length()
}

impl<'a> Face<'a> {
    /// `None` if the shell spans no plane.
    pub fn new(rings: &'a [Vec<Vertex>]) -> Option<Self> {
        let shell = rings.first()?;
        let (_, open) = shell.split_last()?;
        let sum = open.iter().fold(Vector::default(), |sum, vertex| sum + position(vertex));
        let count = open.len() as f64;
        let mean = Vector(sum.0 / count, sum.1 / count, sum.2 / count);
        let spokes = Vec::from_iter(shell.iter().map(|vertex| position(vertex) - mean));
        // Newell's method.
        let area = spokes.windows(2).fold(Vector::default(), |sum, ends| sum + ends[0].cross(ends[1]));
        let is_in_plane =
            |spoke: &Vector| spoke.dot(area).abs() < PLANAR_TOLERANCE * spoke.length() * area.length();
        // A vertex is exactly in the plane, whereas the mean has been rounded.
        let (centre, normal) = if spokes.iter().all(is_in_plane) {
            (position(&shell[0]), area)
        } else {
            (mean, sampled_normal(&spokes))
        };
        (normal.length() > 0.0).then(|| {
            let margin = margin(shell, centre, normal);
            Self { rings, centre, normal, bounds: Box3::around(shell.iter().map(position), margin) }
        })
    }

    /// How far the face can reach beyond the box of its shell.
    pub fn margin(&self) -> f64 {
        margin(&self.rings[0], self.centre, self.normal)
    }

    /// The signed distance from the plane, in lengths of the normal.
    fn height(&self, point: Vector) -> f64 {
        (point - self.centre).dot(self.normal) / self.normal.dot(self.normal)
    }

    /// The foot of the perpendicular from `point`, if it is on the face.
    pub fn foot(&self, point: Vector) -> Option<Vector> {
        Some(point - self.normal * self.height(point)).filter(|foot| self.contains(*foot))
    }

    /// The point at which a segment passes through the face.
    pub fn crossing(&self, from: Vector, to: Vector) -> Option<Vector> {
        let start = self.height(from);
        let end = self.height(to);
        let point = (start * end < 0.0).then(|| from + (to - from) * (start / (start - end)))?;
        self.contains(point).then_some(point)
    }

    /// For a point of the plane.
    fn contains(&self, point: Vector) -> bool {
        if self.bounds.min_distance(&Box3::around([point], 0.0)) > 0.0 {
            return false;
        }
        let mut inside = self.rings.iter().map(|ring| self.ring_contains(ring, point));
        inside.next() == Some(true) && !inside.any(|is_in_hole| is_in_hole)
    }

    /// Counts the crossings of a ray, seen along the axis that is nearest to the normal.
    fn ring_contains(&self, ring: &[Vertex], point: Vector) -> bool {
        let [along_x, along_y, along_z] = [self.normal.0, self.normal.1, self.normal.2].map(f64::abs);
        let project = |Vector(x, y, z): Vector| {
            if along_z >= along_x.max(along_y) {
                (x, y)
            } else if along_y >= along_x {
                (x, z)
            } else {
                (y, z)
            }
        };
        let (u, v) = project(point);
        let crosses = |ends: &&[Vertex]| {
            let (u0, v0) = project(position(&ends[0]));
            let (u1, v1) = project(position(&ends[1]));
            (v0 <= v) != (v1 <= v) && u < u0 + (v - v0) / (v1 - v0) * (u1 - u0)
        };
        !ring.windows(2).filter(crosses).count().is_multiple_of(2)
    }
}
