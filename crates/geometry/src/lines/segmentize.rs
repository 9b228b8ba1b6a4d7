//! Dividing long edges.

use super::{check_vertex_count, interpolate, is_puntal, map_paths, push_distinct, refuse, segments};
use crate::primitives::segment::Segment;
use crate::{Body, Result};

/// Divides each edge that is longer than `max_length` into equal parts that are not. As in PostGIS, repeated
/// vertices are dropped, except from a line of two.
pub fn segmentize(body: &Body, max_length: f64) -> Result<Body> {
    if is_puntal(body) {
        return Ok(body.clone());
    }
    if max_length.is_nan() || max_length <= 0.0 {
        return refuse(format!("the length must be greater than 0, but is {max_length}"));
    }
    let parts = |edge: Segment| (edge.a.distance(edge.b) / max_length).ceil();
    check_vertex_count(body.paths().into_iter().flat_map(segments).map(parts).sum())?;
    Ok(map_paths(body, &|path, _| {
        if path.len() == 2 && path[0] == path[1] {
            return path.to_vec();
        }
        let mut divided = Vec::from_iter(path.first().copied());
        for (ends, edge) in path.windows(2).zip(segments(path)) {
            let count = parts(edge);
            divided.extend((1..count as usize).map(|i| interpolate(ends[0], ends[1], i as f64 / count)));
            push_distinct(&mut divided, ends[1]);
        }
        divided
    }))
}
