//! Points that are spread uniformly at random over polygons.

use std::hash::{BuildHasher, RandomState};

use super::*;
use crate::{Vertex, Xy};

const MAX_POINTS: usize = 10_000_000;

/// A multi-point within a polygon or a multi-polygon.
///
/// As in PostGIS, each polygon gets its rounded share by area, so the total can differ from `count`.
pub fn random_points(polygons: &Geometry, count: usize) -> Result<Geometry> {
    if count > MAX_POINTS {
        return Err(GeometryError::Argument(format!("at most {MAX_POINTS} points can be made, not {count}")));
    }
    let total_area = polygons.body.area();
    if !total_area.is_normal() {
        return Err(GeometryError::Argument("the polygon has no area".into()));
    }
    let mut points = Vec::new();
    for polygon in polygons.body.primitives() {
        let share = (count as f64 * polygon.area() / total_area).round() as usize;
        if share > 0 {
            let triangles = triangulate(&Geometry::flat(polygon.clone()))?;
            scatter(&triangles.body, share.min(count), &mut points);
        }
    }
    Ok(Geometry::flat(Body::Multi(Kind::MultiPoint, points)))
}

fn scatter(triangles: &Body, count: usize, points: &mut Vec<Body>) {
    let mut area = 0.0;
    let mut running_areas = Vec::new();
    for triangle in triangles.primitives() {
        area += triangle.area();
        running_areas.push(area);
    }
    let rings = triangles.paths();
    // Each `RandomState` has its own keys, so its hashes of a counter are random numbers.
    let state = RandomState::new();
    for i in 0..count {
        let [pick, u, v] = [0_u8, 1, 2].map(|draw| state.hash_one((i, draw)) as f64 / u64::MAX as f64);
        let chosen = running_areas.partition_point(|&running| running < pick * area);
        let Some(&[a, b, c, ..]) = rings.get(chosen).copied() else { continue };
        // A point in the other half of the parallelogram is mirrored into the triangle.
        let [u, v] = if u + v > 1.0 { [1.0 - u, 1.0 - v] } else { [u, v] };
        let x = a.x + u * (b.x - a.x) + v * (c.x - a.x);
        let y = a.y + u * (b.y - a.y) + v * (c.y - a.y);
        points.push(Body::Point(Some(Vertex::from(Xy::new(x, y)))));
    }
}
