//! Visvalingam and Whyatt's simplification. It removes the vertex that makes the smallest triangle with its
//! neighbours, again and again. The area of that triangle is the vertex's effective area.

use super::is_puntal;
use crate::ops::mixed_dims;
use crate::{Body, Dims, Geometry, Result, Vertex};

/// What PostGIS reports for a vertex that is never removed.
const MAX_AREA: f64 = f32::MAX as f64;

/// Drops the vertices whose effective area is below `threshold`. A line keeps its ends and an outer ring four
/// vertices, but a hole may vanish. Areas are in three dimensions where there is Z.
pub fn simplify_by_area(geometry: &Geometry, threshold: f64) -> Geometry {
    geometry.with_body(simplified(&geometry.body, threshold, false))
}

/// As [`simplify_by_area`], with each vertex's effective area as its M.
///
/// Points and lines of two vertices stay as they are. As in PostGIS, it is therefore an error if a collection
/// without M has one.
pub fn set_effective_area(geometry: &Geometry, threshold: f64) -> Result<Geometry> {
    let body = &geometry.body;
    if is_puntal(body) || stays_unchanged(body) {
        return Ok(geometry.clone());
    }
    if !geometry.dims.m && body.primitives().into_iter().any(stays_unchanged) {
        return mixed_dims();
    }
    Ok(Geometry { dims: Dims { m: true, ..geometry.dims }, body: simplified(body, threshold, true) })
}

fn stays_unchanged(body: &Body) -> bool {
    match body {
        Body::Point(_) => true,
        Body::Line(line) => line.len() < 3,
        _ => false,
    }
}

fn simplified(body: &Body, threshold: f64, set_m: bool) -> Body {
    let simplify = |path: &[Vertex], min_vertices: usize| -> Vec<Vertex> {
        path.iter()
            .zip(effective_areas(path, min_vertices))
            .filter(|(_, area)| *area >= threshold.min(MAX_AREA))
            .map(|(vertex, area)| if set_m { Vertex { m: area, ..*vertex } } else { *vertex })
            .collect()
    };
    match body {
        Body::Line(line) if line.len() > 2 => Body::Line(simplify(line, 2)),
        Body::Polygon(rings) => {
            let rings = rings.iter().enumerate().map(|(i, ring)| simplify(ring, if i == 0 { 4 } else { 2 }));
            Body::Polygon(rings.filter(|ring| ring.len() >= 4).collect())
        }
        Body::Multi(kind, members) => {
            Body::Multi(*kind, members.iter().map(|member| simplified(member, threshold, set_m)).collect())
        }
        _ => body.clone(),
    }
}

fn effective_areas(path: &[Vertex], min_vertices: usize) -> Vec<f64> {
    let count = path.len();
    let mut previous: Vec<usize> = (0..count).map(|i| i.saturating_sub(1)).collect();
    let mut next: Vec<usize> = (1..=count).collect();
    let is_end = |i: usize| i == 0 || i + 1 == count;
    let initial =
        |i: usize| if is_end(i) { f64::INFINITY } else { triangle(path[i - 1], path[i], path[i + 1]) };
    let mut queue = Queue::new((0..count).map(initial).collect());
    let mut areas = vec![MAX_AREA; count];
    for _ in min_vertices..count {
        let (removed, area) = queue.pop();
        areas[removed] = area;
        let before = previous[removed];
        let after = next[removed];
        next[before] = after;
        previous[after] = before;
        for i in [before, after] {
            if !is_end(i) {
                // Areas never decrease, so that any threshold gives a stage of this process.
                queue.update(i, triangle(path[previous[i]], path[i], path[next[i]]).max(area));
            }
        }
    }
    areas
}

/// The area of a triangle in space, at most [`MAX_AREA`] and never NaN.
fn triangle(a: Vertex, b: Vertex, c: Vertex) -> f64 {
    let u = [a.x - b.x, a.y - b.y, a.z - b.z];
    let v = [c.x - b.x, c.y - b.y, c.z - b.z];
    let normal = [u[1] * v[2] - u[2] * v[1], u[2] * v[0] - u[0] * v[2], u[0] * v[1] - u[1] * v[0]];
    (normal.iter().map(|part| part * part).sum::<f64>().sqrt() / 2.0).min(MAX_AREA)
}

/// A binary min-heap of vertices whose areas can change. Equal areas are common, and leave it in the same order
/// as in PostGIS, which `BinaryHeap` would not ensure.
struct Queue {
    areas: Vec<f64>,
    heap: Vec<usize>,
    /// Where each vertex is in `heap`.
    slots: Vec<usize>,
}

impl Queue {
    fn new(areas: Vec<f64>) -> Self {
        let mut heap: Vec<usize> = (0..areas.len()).collect();
        heap.sort_by(|a, b| areas[*a].total_cmp(&areas[*b]));
        let mut slots = vec![0; heap.len()];
        for (slot, vertex) in heap.iter().enumerate() {
            slots[*vertex] = slot;
        }
        Self { areas, heap, slots }
    }

    /// Removes the vertex with the least area. The two ends always remain.
    fn pop(&mut self) -> (usize, f64) {
        let vertex = self.heap.swap_remove(0);
        self.slots[self.heap[0]] = 0;
        self.sift_down(0);
        (vertex, self.areas[vertex])
    }

    fn update(&mut self, vertex: usize, area: f64) {
        self.areas[vertex] = area;
        let mut slot = self.slots[vertex];
        while slot > 0 && self.is_less(slot, (slot - 1) / 2) {
            self.swap(slot, (slot - 1) / 2);
            slot = (slot - 1) / 2;
        }
        self.sift_down(slot);
    }

    fn sift_down(&mut self, mut slot: usize) {
        loop {
            let mut least = slot;
            for child in [2 * slot + 1, 2 * slot + 2] {
                if child < self.heap.len() && self.is_less(child, least) {
                    least = child;
                }
            }
            if least == slot {
                return;
            }
            self.swap(slot, least);
            slot = least;
        }
    }

    fn is_less(&self, a: usize, b: usize) -> bool {
        self.areas[self.heap[a]] < self.areas[self.heap[b]]
    }

    fn swap(&mut self, a: usize, b: usize) {
        self.heap.swap(a, b);
        self.slots[self.heap[a]] = a;
        self.slots[self.heap[b]] = b;
    }
}
