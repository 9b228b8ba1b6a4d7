//! Chaikin's smoothing, which cuts each corner at a quarter of its two edges.

use super::{check_vertex_count, interpolate, is_puntal, map_paths, refuse};
use crate::{Body, Result, Vertex};

const MAX_ITERATIONS: i32 = 5;

/// Smooths lines and rings. A line always keeps its ends, and a ring its first vertex if `keep_ring_start`.
/// As in PostGIS, a new vertex has the M 0 unless the geometry `has_z`.
pub fn chaikin(body: &Body, has_z: bool, iterations: i32, keep_ring_start: bool) -> Result<Body> {
    if is_puntal(body) {
        return Ok(body.clone());
    }
    if !(1..=MAX_ITERATIONS).contains(&iterations) {
        return refuse(format!("the iterations must be from 1 to {MAX_ITERATIONS}, but are {iterations}"));
    }
    let vertices: usize = body.paths().iter().map(|path| path.len()).sum();
    check_vertex_count(vertices as f64 * 2f64.powi(iterations))?;
    Ok(map_paths(body, &|path, is_ring| {
        let mut path = path.to_vec();
        for _ in 0..iterations {
            path = cut_corners(&path, has_z, keep_ring_start || !is_ring);
        }
        path
    }))
}

fn cut_corners(path: &[Vertex], has_z: bool, keep_ends: bool) -> Vec<Vertex> {
    if path.len() < 3 {
        return path.to_vec();
    }
    let mut cut: Vec<Vertex> = path
        .windows(2)
        .flat_map(|ends| [0.25, 0.75].map(|fraction| interpolate(ends[0], ends[1], fraction)))
        .map(|vertex| if has_z { vertex } else { Vertex { m: 0.0, ..vertex } })
        .collect();
    if keep_ends {
        let last = cut.len() - 1;
        cut[0] = path[0];
        cut[last] = path[path.len() - 1];
    } else {
        cut.push(cut[0]);
    }
    cut
}
