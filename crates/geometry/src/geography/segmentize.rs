//! Adding vertices along great circles.

use super::{MAX_NEW_VERTICES, edge, refuse};
use crate::distance::MEAN_RADIUS;
use crate::distance::vector::Arc;
use crate::{Body, Geometry, Result, Vertex, Xy};

/// Halves each edge until no piece is longer than `max_length` metres on the sphere. Repeated vertices are dropped.
pub fn segmentize(mut geography: Geometry, max_length: f64) -> Result<Geometry> {
    Segmenter { max_length, added: 0 }.body(&mut geography.body)?;
    Ok(geography)
}

struct Segmenter {
    max_length: f64,
    added: usize,
}

impl Segmenter {
    fn body(&mut self, body: &mut Body) -> Result<()> {
        match body {
            Body::Point(_) => Ok(()),
            Body::Line(line) => self.path(line),
            Body::Polygon(rings) => rings.iter_mut().try_for_each(|ring| self.path(ring)),
            Body::Multi(_, members) => members.iter_mut().try_for_each(|member| self.body(member)),
        }
    }

    fn path(&mut self, path: &mut Vec<Vertex>) -> Result<()> {
        let Some(&first) = path.first() else {
            return Ok(());
        };
        if self.max_length.is_nan() || self.max_length <= 0.0 {
            return refuse(format!("the maximum length must be positive, but is {}", self.max_length));
        }
        if path.len() > 2 {
            path.dedup();
        }
        let mut dense = vec![first];
        for ends in path.windows(2) {
            let arc = edge(ends[0], ends[1])?;
            let pieces = self.count_pieces(arc.a.angle_to(arc.b) * MEAN_RADIUS)?;
            bisect(arc, ends[0], ends[1], pieces, &mut dense);
        }
        *path = dense;
        Ok(())
    }

    /// The power of two by which an edge of this length is divided.
    fn count_pieces(&mut self, length: f64) -> Result<usize> {
        let mut pieces = 1;
        while length / pieces as f64 > self.max_length {
            self.added += pieces;
            pieces *= 2;
            if self.added > MAX_NEW_VERTICES {
                return refuse(format!(
                    "it would add more than {MAX_NEW_VERTICES} vertices: use a greater maximum length"
                ));
            }
        }
        Ok(pieces)
    }
}

/// Appends the vertices that follow `from`, up to and including `to`.
fn bisect(arc: Arc, from: Vertex, to: Vertex, pieces: usize, path: &mut Vec<Vertex>) {
    if pieces == 1 {
        path.push(to);
        return;
    }
    let halfway = (arc.a + arc.b).unit().unwrap_or(arc.a);
    let Xy { x, y } = halfway.lon_lat();
    let middle = Vertex { x, y, z: from.z.midpoint(to.z), m: from.m.midpoint(to.m) };
    bisect(Arc { b: halfway, ..arc }, from, middle, pieces / 2, path);
    bisect(Arc { a: halfway, ..arc }, middle, to, pieces / 2, path);
}
