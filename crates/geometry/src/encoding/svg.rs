//! SVG: path data for lines and polygons, and attributes for points. The y axis points down.

use super::Precision;
use super::coordinates::{Coordinates, open_ring};
use crate::{Body, GeometryError, Kind, Result, Vertex, Xy};

/// Writes `body` with at most so many `decimals`. If it `is_relative`, each vertex is a move from the last.
pub fn write(body: &Body, is_relative: bool, decimals: usize) -> Result<String> {
    if body.is_empty() {
        return Ok(String::new());
    }
    let writer = Writer { is_relative, decimals };
    let Body::Multi(Kind::GeometryCollection, members) = body else {
        return Ok(writer.body(body));
    };
    let mut parts = Vec::new();
    for member in members.iter().filter(|member| !member.is_empty()) {
        if member.kind() == Kind::GeometryCollection {
            return Err(GeometryError::Argument("nested collections cannot be written as SVG".into()));
        }
        parts.push(writer.body(member));
    }
    Ok(parts.join(";"))
}

struct Writer {
    is_relative: bool,
    decimals: usize,
}

impl Writer {
    fn body(&self, body: &Body) -> String {
        match body {
            Body::Point(None) => String::new(),
            Body::Point(Some(point)) => {
                let position = self.text(&[Xy::new(point.x, -point.y).into()]);
                let (x, y) = position.split_once(' ').unwrap_or_default();
                let centre = if self.is_relative { "" } else { "c" };
                format!(r#"{centre}x="{x}" {centre}y="{y}""#)
            }
            Body::Line(line) => self.path(line),
            Body::Polygon(rings) => {
                let close = if self.is_relative { 'z' } else { 'Z' };
                Vec::from_iter(rings.iter().map(|ring| format!("{} {close}", self.path(open_ring(ring)))))
                    .join(" ")
            }
            Body::Multi(kind, members) => {
                let separator = if *kind == Kind::MultiPoint { "," } else { " " };
                Vec::from_iter(members.iter().map(|member| self.body(member))).join(separator)
            }
        }
    }

    fn path(&self, path: &[Vertex]) -> String {
        let mut steps: Vec<Vertex> = path.iter().map(|vertex| Xy::new(vertex.x, -vertex.y).into()).collect();
        if self.is_relative {
            self.make_relative(&mut steps);
        }
        if steps.len() < 2 {
            return format!("M {}", self.text(&steps));
        }
        let line_to = if self.is_relative { 'l' } else { 'L' };
        format!("M {} {line_to} {}", self.text(&steps[..1]), self.text(&steps[1..]))
    }

    /// Vertices are rounded before they are subtracted, so that rounding errors do not add up.
    fn make_relative(&self, path: &mut [Vertex]) {
        let scale = 10f64.powi(self.decimals.min(20) as i32);
        let mut pen = Xy::default();
        for vertex in path {
            vertex.x = (vertex.x * scale).round() / scale - pen.x;
            vertex.y = (vertex.y * scale).round() / scale - pen.y;
            pen = Xy::new(pen.x + vertex.x, pen.y + vertex.y);
        }
    }

    fn text(&self, path: &[Vertex]) -> String {
        let precision = Precision::Decimals(self.decimals);
        Coordinates { precision, has_z: false, swaps_axes: false, separator: ' ' }.text(path)
    }
}
