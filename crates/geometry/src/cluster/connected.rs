//! Connected components: two rows are in one cluster if a chain of rows links them, each near the next.
//!
//! Clusters are numbered from 0 in the order of their first rows. NULL has none, and EMPTY is alone in its own.
//! The work fails with [`GeometryError::Cancelled`] once `is_cancelled` returns true.

use std::collections::HashMap;

use rayon::prelude::*;

use super::{Dbscan, Labels, NOISE, UnionFind, by_cells, fail_if_cancelled};
use crate::join::{Condition, Matcher, Pairs, Reach, Side};
use crate::{Bounds, GeometryError, Layer, Metric, Predicate, Result};

const ROWS_PER_TASK: usize = 1024;

/// The cluster of each row, where rows that intersect are linked.
pub fn clusters_intersecting(
    layer: Layer,
    is_cancelled: &(dyn Fn() -> bool + Sync),
) -> Result<Vec<Option<u32>>> {
    let roots = if layer.is_all_points() {
        equal_points(&layer)
    } else {
        components(Side::new(layer), Condition::Holds(Predicate::Intersects), 0.0, is_cancelled)?
    };
    Ok(numbered(&roots))
}

/// The cluster of each row, where rows at most `distance` apart in the plane are linked.
///
/// ```
/// use kelir_geometry::{Geometry, Layer, clusters_within};
///
/// let points = [0.0, 9.0, 2.0, 1.0].map(|x| Some(Geometry::point(x, 0.0).to_wkb()));
/// let clusters = clusters_within(Layer::new(points.to_vec())?, 1.0, &|| false)?;
/// assert_eq!(clusters, [Some(0), Some(1), Some(0), Some(0)]);
/// # Ok::<(), kelir_geometry::GeometryError>(())
/// ```
pub fn clusters_within(
    layer: Layer,
    distance: f64,
    is_cancelled: &(dyn Fn() -> bool + Sync),
) -> Result<Vec<Option<u32>>> {
    if distance.is_nan() || distance < 0.0 {
        return Err(GeometryError::Argument(format!("the distance must be zero or more, but is {distance}")));
    }
    if distance == 0.0 && layer.is_all_points() {
        return clusters_intersecting(layer, is_cancelled);
    }
    let extent = Bounds::of_all(layer.bounds());
    if extent.is_empty() || extent.min.distance(extent.max) <= distance {
        return Ok(numbered(&all_linked(&layer)));
    }
    let mut side = Side::new(layer);
    let dbscan = Dbscan::new(distance, 1, Metric::Planar)?;
    if let Some(Labels { roots, .. }) =
        by_cells::roots(&dbscan, &side, &[], &|| fail_if_cancelled(is_cancelled))?
    {
        return Ok(numbered(&roots));
    }
    // In a self-join, the build row and the probe row each contribute half of the distance.
    let reach = distance / 2.0;
    side.reach = Reach::Constant(reach);
    let condition = Condition::Near { metric: Metric::Planar, strict: false };
    Ok(numbered(&components(side, condition, reach, is_cancelled)?))
}

/// The root of each row's component in a self-join.
fn components(
    side: Side,
    condition: Condition,
    reach: f64,
    is_cancelled: &(dyn Fn() -> bool + Sync),
) -> Result<Vec<u32>> {
    let matcher = Matcher::new(side, condition, reach)?;
    let side = matcher.side();
    let rows = matcher.rows();
    let sets = UnionFind::new(rows);
    (0..rows).into_par_iter().step_by(ROWS_PER_TASK).try_for_each(|start| -> Result<()> {
        let mut remaining = start..rows.min(start + ROWS_PER_TASK);
        while !remaining.is_empty() {
            fail_if_cancelled(is_cancelled)?;
            let candidates = matcher.next_candidates(side, &mut remaining)?;
            // Rows that are already connected need no exact test.
            let pairs = candidates.probes.into_iter().zip(candidates.matches);
            let (probes, matches) = pairs.filter(|&(a, b)| b < a && sets.find(a) != sets.find(b)).unzip();
            let mut links = Pairs::new(probes, matches);
            matcher.refine(side, &mut links)?;
            for (&a, &b) in links.probes.iter().zip(&links.matches) {
                sets.merge(a, b);
            }
        }
        Ok(())
    })?;
    Ok(roots_by(&side.layer, |row| sets.find(row)))
}

/// Hashing avoids a join, whose pairs grow with the square of the rows at one position.
fn equal_points(layer: &Layer) -> Vec<u32> {
    let mut first_rows = HashMap::new();
    roots_by(layer, |row| {
        let point = layer.bounds[row as usize].min.without_negative_zero();
        *first_rows.entry((point.x.to_bits(), point.y.to_bits())).or_insert(row)
    })
}

/// The roots for a distance that spans the whole layer.
fn all_linked(layer: &Layer) -> Vec<u32> {
    let mut first_row = None;
    roots_by(
        layer,
        |row| if layer.bounds[row as usize].is_empty() { row } else { *first_row.get_or_insert(row) },
    )
}

fn roots_by(layer: &Layer, mut root: impl FnMut(u32) -> u32) -> Vec<u32> {
    (0..layer.len()).map(|row| if layer.is_null(row) { NOISE } else { root(row as u32) }).collect()
}

fn numbered(roots: &[u32]) -> Vec<Option<u32>> {
    let mut numbers = vec![NOISE; roots.len()];
    let mut count = 0;
    let number = |&root: &u32| {
        let number = numbers.get_mut(root as usize)?;
        if *number == NOISE {
            *number = count;
            count += 1;
        }
        Some(*number)
    };
    roots.iter().map(number).collect()
}
