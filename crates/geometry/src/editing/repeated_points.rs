//! Removing vertices that repeat an earlier one.

use super::{PathKind, thin};
use crate::{Body, Kind, Vertex};

/// Removes each vertex of a line or a ring that is within `tolerance` of the one before, and each point of a
/// multipoint that is within it of another. Lines and rings keep their ends, and never collapse.
///
/// As in PostGIS, if anything is removed then multipoints are sorted and empty members are dropped.
pub fn remove_repeated_points(body: Body, tolerance: f64) -> Body {
    let mut thinned = body.clone();
    thin(&mut thinned, &|path, kind| *path = thin_path(path, kind, tolerance));
    thin_multipoints(&mut thinned, tolerance);
    let vertices = |body: &Body| body.paths().iter().map(|path| path.len()).sum::<usize>();
    let has_empty_line =
        body.primitives().iter().any(|part| part.kind() == Kind::LineString && part.is_empty());
    if has_empty_line || vertices(&thinned) < vertices(&body) { thinned } else { body }
}

fn is_within(a: &Vertex, b: &Vertex, tolerance: f64) -> bool {
    (a.x - b.x).powi(2) + (a.y - b.y).powi(2) <= tolerance * tolerance
}

fn thin_path(path: &[Vertex], kind: PathKind, tolerance: f64) -> Vec<Vertex> {
    let has_tolerance = tolerance > 0.0;
    let mut kept: Vec<Vertex> = Vec::new();
    for (i, vertex) in path.iter().enumerate() {
        let remaining = path.len() - i;
        // Without a tolerance, Z and M count too.
        let is_repeated = kept.last().is_some_and(|last| {
            if has_tolerance { is_within(last, vertex, tolerance) } else { last == vertex }
        });
        if is_repeated && kept.len() + remaining > kind.min_vertices() {
            if remaining > 1 || !has_tolerance {
                continue;
            }
            // The last vertex stays, in place of the one before it.
            kept.pop();
        }
        kept.push(*vertex);
    }
    kept
}

fn thin_multipoints(body: &mut Body, tolerance: f64) {
    match body {
        Body::Multi(Kind::MultiPoint, members) => {
            let mut points: Vec<Vertex> = members.iter().flat_map(Body::paths).flatten().copied().collect();
            points.sort_by(|a, b| a.y.total_cmp(&b.y));
            let mut kept: Vec<Vertex> = Vec::new();
            for point in points {
                let mut in_reach = kept.iter().rev().take_while(|other| point.y - other.y <= tolerance);
                if !in_reach.any(|other| is_within(other, &point, tolerance)) {
                    kept.push(point);
                }
            }
            kept.sort_by(|a, b| a.x.total_cmp(&b.x));
            *members = kept.into_iter().map(|point| Body::Point(Some(point))).collect();
        }
        Body::Multi(_, members) => members.iter_mut().for_each(|member| thin_multipoints(member, tolerance)),
        _ => {}
    }
}
