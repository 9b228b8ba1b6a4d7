//! Lengths that include the change in height.

use super::{gap, position};
use crate::{Body, GeometryError, Kind, Result, Vertex};

fn step(ends: &[Vertex]) -> f64 {
    gap([position(&ends[0]), position(&ends[1])])
}

fn path_length(path: &[Vertex]) -> f64 {
    path.windows(2).map(step).sum()
}

fn length_of(body: &Body, kind: Kind) -> f64 {
    let parts = body.primitives().into_iter().filter(|part| part.kind() == kind);
    parts.flat_map(Body::paths).fold(0.0, |sum, path| sum + path_length(path))
}

/// The length of the lines.
pub fn length(body: &Body) -> f64 {
    length_of(body, Kind::LineString)
}

/// The length of the rings of the polygons.
pub fn perimeter(body: &Body) -> f64 {
    length_of(body, Kind::Polygon)
}

/// The point at a `fraction` of the line's length. `None` if the line is empty.
pub fn interpolate(line: &[Vertex], fraction: f64) -> Result<Option<Vertex>> {
    if !(0.0..=1.0).contains(&fraction) {
        return Err(GeometryError::Argument(format!("the fraction must be from 0 to 1, but is {fraction}")));
    }
    if fraction == 0.0 {
        return Ok(line.first().copied());
    }
    if fraction == 1.0 {
        return Ok(line.last().copied());
    }
    let mut remaining = fraction * path_length(line);
    for ends in line.windows(2) {
        let length = step(ends);
        if remaining < length {
            let between = |from: f64, to: f64| from + (to - from) * (remaining / length);
            return Ok(Some(Vertex {
                x: between(ends[0].x, ends[1].x),
                y: between(ends[0].y, ends[1].y),
                z: between(ends[0].z, ends[1].z),
                m: between(ends[0].m, ends[1].m),
            }));
        }
        remaining -= length;
    }
    Ok(line.last().copied())
}
