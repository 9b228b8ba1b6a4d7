//! Trajectories: lines whose M is a time that increases from each vertex to the next.

use super::measures::check_has_m;
use super::{as_line, interpolate, refuse};
use crate::{Body, Geometry, Result, Vertex};

/// The closest point of approach of two trajectories.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Approach {
    /// The first time at which they are nearest.
    pub time: f64,
    /// Their distance then, in three dimensions.
    pub distance: f64,
}

/// Whether it is a line with an increasing M.
pub fn is_valid_trajectory(geometry: &Geometry) -> bool {
    geometry.dims.m && matches!(&geometry.body, Body::Line(line) if line.is_sorted_by(|a, b| a.m < b.m))
}

/// When and how near two trajectories come. `None` if they share no time.
pub fn closest_approach(a: &Geometry, b: &Geometry) -> Result<Option<Approach>> {
    let a = as_trajectory(a)?;
    let b = as_trajectory(b)?;
    let shared = a[0].m.max(b[0].m)..=a[a.len() - 1].m.min(b[b.len() - 1].m);
    let mut times: Vec<f64> =
        a.iter().chain(b).map(|vertex| vertex.m).filter(|m| shared.contains(m)).collect();
    times.sort_by(f64::total_cmp);
    times.dedup();

    // Between two of these times both move uniformly, and so does the one relative to the other.
    let relative = |time: f64| {
        let p = position_at(a, time);
        let q = position_at(b, time);
        Vertex { x: q.x - p.x, y: q.y - p.y, z: q.z - p.z, m: time }
    };
    let track: Vec<Vertex> = times.into_iter().map(relative).collect();
    let nearest = track.windows(2).map(|ends| nearest_to_origin(ends[0], ends[1]));
    let approaches = track.first().copied().into_iter().chain(nearest);
    Ok(approaches
        .map(|gap| Approach { time: gap.m, distance: dot(gap, gap).sqrt() })
        .min_by(|one, other| one.distance.total_cmp(&other.distance)))
}

fn as_trajectory(geometry: &Geometry) -> Result<&[Vertex]> {
    let line = as_line(&geometry.body)?;
    check_has_m(geometry)?;
    if line.len() < 2 || !is_valid_trajectory(geometry) {
        return refuse("a trajectory needs two or more vertices, each with a greater M than the one before");
    }
    Ok(line)
}

fn position_at(line: &[Vertex], time: f64) -> Vertex {
    let next = line.partition_point(|vertex| vertex.m < time).clamp(1, line.len() - 1);
    let a = line[next - 1];
    let b = line[next];
    interpolate(a, b, (time - a.m) / (b.m - a.m))
}

fn nearest_to_origin(a: Vertex, b: Vertex) -> Vertex {
    let motion = Vertex { x: b.x - a.x, y: b.y - a.y, z: b.z - a.z, m: 0.0 };
    let squared_length = dot(motion, motion);
    if squared_length == 0.0 {
        return a;
    }
    interpolate(a, b, (-dot(a, motion) / squared_length).clamp(0.0, 1.0))
}

fn dot(a: Vertex, b: Vertex) -> f64 {
    a.x * b.x + a.y * b.y + a.z * b.z
}
