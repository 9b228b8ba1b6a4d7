//! Linear referencing: positions along a line, as fractions of its geodesic length.

use super::{MAX_NEW_VERTICES, Spheroid, edge, refuse};
use crate::distance::vector::Vector;
use crate::{Body, Kind, Result, Vertex, Xy};

/// A line that is not empty, with the distance from its start to each vertex.
#[derive(Debug)]
pub struct MeasuredLine<'a> {
    spheroid: &'a Spheroid,
    vertices: &'a [Vertex],
    distances: Vec<f64>,
    length: f64,
}

impl<'a> MeasuredLine<'a> {
    /// `None` for an empty geography of any type. Fails for any other that is not a line.
    pub fn new(body: &'a Body, spheroid: &'a Spheroid) -> Result<Option<Self>> {
        if body.is_empty() {
            return Ok(None);
        }
        let Body::Line(vertices) = body else {
            return refuse(format!("it needs a LineString, but got a {}", body.kind().name()));
        };
        let mut length = 0.0;
        let mut distances = vec![length];
        for ends in vertices.windows(2) {
            length += spheroid.distance(ends[0].xy(), ends[1].xy());
            distances.push(length);
        }
        Ok(Some(Self { spheroid, vertices, distances, length }))
    }

    /// The point at `fraction` of the length. With `repeat`, the points at all multiples of it.
    pub fn interpolate(&self, fraction: f64, repeat: bool) -> Result<Body> {
        let step = self.distance_at(fraction)?;
        let count = if repeat && fraction > 0.0 { fraction.recip() as usize } else { 1 };
        if count > MAX_NEW_VERTICES {
            return refuse(format!(
                "it would make more than {MAX_NEW_VERTICES} points: use a greater fraction"
            ));
        }
        let point = |multiple: usize| Body::Point(Some(self.vertex_at(step * multiple as f64)));
        Ok(if count == 1 {
            point(1)
        } else {
            Body::Multi(Kind::MultiPoint, (1..=count).map(point).collect())
        })
    }

    /// The part between two fractions of the length. It is a point if it has no length.
    pub fn substring(&self, from: f64, to: f64) -> Result<Body> {
        let start = self.distance_at(from)?;
        let end = self.distance_at(to)?;
        if from > to {
            return refuse(format!("the start {from} must not be greater than the end {to}"));
        }
        let mut part = vec![self.vertex_at(start)];
        for (&vertex, &distance) in self.vertices.iter().zip(&self.distances) {
            if start < distance && distance < end {
                part.push(vertex);
            }
        }
        part.push(self.vertex_at(end));
        part.dedup();
        Ok(if part.len() == 1 { Body::Point(part.pop()) } else { Body::Line(part) })
    }

    /// The fraction of the length at which the line first comes nearest to `point`.
    pub fn locate(&self, point: Xy) -> Result<f64> {
        if self.length == 0.0 {
            return Ok(0.0);
        }
        let point = Vector::at(point);
        let mut min_gap = f64::INFINITY;
        let mut along = 0.0;
        for (ends, start) in self.vertices.windows(2).zip(&self.distances) {
            let nearest = edge(ends[0], ends[1])?.nearest_to(point);
            let gap = (nearest - point).length();
            if gap < min_gap {
                min_gap = gap;
                along = start + self.spheroid.distance(ends[0].xy(), nearest.lon_lat());
            }
        }
        // An end of the line is at exactly 0 or 1, whatever the rounding of its position in space.
        Ok(match along {
            _ if along < 1e-8 => 0.0,
            _ if along > self.length - 1e-8 => 1.0,
            _ => along / self.length,
        })
    }

    fn distance_at(&self, fraction: f64) -> Result<f64> {
        if !(0.0..=1.0).contains(&fraction) {
            return refuse(format!("the fraction of the line must be from 0 to 1, but is {fraction}"));
        }
        Ok(fraction * self.length)
    }

    fn vertex_at(&self, distance: f64) -> Vertex {
        let next = self.distances.partition_point(|&reached| reached < distance).min(self.vertices.len() - 1);
        let to = self.vertices[next];
        if next == 0 || distance >= self.distances[next] {
            return to;
        }
        let from = self.vertices[next - 1];
        let offset = distance - self.distances[next - 1];
        let share = offset / (self.distances[next] - self.distances[next - 1]);
        let azimuth = self.spheroid.azimuth(from.xy(), to.xy());
        let Xy { x, y } = self.spheroid.destination(from.xy(), offset, azimuth);
        Vertex { x, y, z: from.z + (to.z - from.z) * share, m: from.m + (to.m - from.m) * share }
    }
}
