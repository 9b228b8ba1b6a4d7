//! Weighted k-means in three dimensions, by Lloyd's algorithm.
//!
//! It finds a local optimum, which depends on the first centres. They are chosen without randomness, so that
//! the result is PostGIS's: two points far apart, then each time the point farthest from all centres so far.

use rayon::prelude::*;

use super::fail_if_cancelled;
use crate::{Body, Geometry, GeometryError, Result};

const MAX_ITERATIONS: usize = 1000;

/// Choosing the first centres measures from each point to each centre.
const MAX_POINTS_TIMES_CLUSTERS: u64 = 10_000_000_000;

/// Larger ordinates or weights could overflow a sum of squares or of products.
const MAX_MAGNITUDE: f64 = 1e140;

const POINTS_PER_TASK: usize = 4096;

/// Shrinks a distance by more than its rounding error.
const SAFETY_FACTOR: f64 = 1.0 - 1e-9;

type Position = [f64; 3];

/// What stands for a geometry in [`kmeans`].
#[derive(Debug, Clone, Copy)]
pub struct WeightedPoint {
    position: Position,
    weight: f64,
}

impl WeightedPoint {
    /// A point stands for itself, with its M as the weight. Any other geometry has the weight 1, and lies at
    /// its centroid or, if it has Z, at the centre of its box. `None` for an empty geometry.
    pub fn of(geometry: &Geometry) -> Result<Option<Self>> {
        let mut weight = 1.0;
        let position = match &geometry.body {
            body if body.is_empty() => return Ok(None),
            Body::Point(Some(point)) => {
                if geometry.dims.m {
                    weight = point.m;
                }
                [point.x, point.y, point.z]
            }
            body if geometry.dims.z => {
                let centre = body.bounds().centre();
                let heights = || body.paths().into_iter().flatten().map(|vertex| vertex.z);
                let low = heights().fold(f64::INFINITY, f64::min);
                let high = heights().fold(f64::NEG_INFINITY, f64::max);
                [centre.x, centre.y, low.midpoint(high)]
            }
            body => {
                let centre = body.centroid().body.bounds().centre();
                [centre.x, centre.y, 0.0]
            }
        };
        if !position.iter().chain([&weight]).all(|value| value.abs() <= MAX_MAGNITUDE) {
            return Err(GeometryError::Argument(format!("an ordinate is NaN or beyond {MAX_MAGNITUDE:e}")));
        }
        if weight <= 0.0 {
            return Err(GeometryError::Argument(format!(
                "a point's M is its weight and must be above zero, but is {weight}"
            )));
        }
        Ok(Some(Self { position, weight }))
    }
}

/// The cluster of each point, numbered from 0.
///
/// There are at most `k` clusters, unless there is a `max_radius`: a cluster with a point farther than that
/// from its centre is split in two, until none is left. It fails with [`GeometryError::Cancelled`] once
/// `is_cancelled` returns true.
pub fn kmeans(
    points: &[WeightedPoint],
    k: usize,
    max_radius: Option<f64>,
    is_cancelled: &(dyn Fn() -> bool + Sync),
) -> Result<Vec<usize>> {
    if points.is_empty() {
        return Ok(Vec::new());
    }
    let k = k.clamp(1, points.len());
    if (points.len() as u64).saturating_mul(k as u64) > MAX_POINTS_TIMES_CLUSTERS {
        return Err(GeometryError::Argument(format!(
            "{} rows times {k} clusters is over the limit of {MAX_POINTS_TIMES_CLUSTERS}",
            points.len()
        )));
    }
    let mut centres = first_centres(points, k, is_cancelled)?;
    loop {
        let clusters = converge(points, &mut centres, is_cancelled)?;
        let count = centres.len();
        if let Some(radius) = max_radius
            && count < points.len()
        {
            split_wide_clusters(points, &clusters, &mut centres, radius, is_cancelled)?;
        }
        if centres.len() == count {
            return Ok(clusters);
        }
    }
}

fn squared_distance(a: Position, b: Position) -> f64 {
    (a[0] - b[0]).powi(2) + (a[1] - b[1]).powi(2) + (a[2] - b[2]).powi(2)
}

/// Two points that are far apart, found in one pass.
fn distant_pair(points: &[WeightedPoint]) -> [Position; 2] {
    let mut pair = [points[0].position; 2];
    let mut longest = 0.0;
    for point in points {
        let [to_first, to_second] = pair.map(|end| squared_distance(point.position, end));
        if to_first.max(to_second) > longest {
            longest = to_first.max(to_second);
            pair[usize::from(to_first > to_second)] = point.position;
        }
    }
    pair
}

fn first_centres(
    points: &[WeightedPoint],
    k: usize,
    is_cancelled: &(dyn Fn() -> bool + Sync),
) -> Result<Vec<Position>> {
    let mut centres = distant_pair(points).to_vec();
    centres.truncate(k);
    let mut gaps = Vec::from_iter(points.iter().map(|point| squared_distance(point.position, centres[0])));
    while centres.len() < k {
        fail_if_cancelled(is_cancelled)?;
        let newest = centres[centres.len() - 1];
        let narrow = |(row, gap): (usize, &mut f64)| {
            *gap = gap.min(squared_distance(points[row].position, newest));
            (*gap, row)
        };
        let narrowed = gaps.par_iter_mut().enumerate().with_min_len(POINTS_PER_TASK).map(narrow);
        let (_, farthest) = narrowed.reduce(|| (-1.0, 0), |a, b| if b.0 > a.0 { b } else { a });
        centres.push(points[farthest].position);
    }
    Ok(centres)
}

#[derive(Clone, Copy)]
struct Assignment {
    cluster: usize,
    /// Every other centre is at least this much farther away than the point's own.
    slack: f64,
}

/// Moves the centres until no point changes its cluster, and returns the cluster of each point.
fn converge(
    points: &[WeightedPoint],
    centres: &mut [Position],
    is_cancelled: &(dyn Fn() -> bool + Sync),
) -> Result<Vec<usize>> {
    let mut assignments = vec![Assignment { cluster: usize::MAX, slack: 0.0 }; points.len()];
    let mut longest_move = 0.0;
    for _ in 0..MAX_ITERATIONS {
        fail_if_cancelled(is_cancelled)?;
        let mut by_x = Vec::from_iter(centres.iter().copied().enumerate());
        by_x.sort_by(|a, b| a.1[0].total_cmp(&b.1[0]));
        // As in Hamerly's algorithm, a point needs no search until the centres' moves have used up its slack.
        let reassign = |(own, point): (&mut Assignment, &WeightedPoint)| {
            let before = own.cluster;
            own.slack -= 2.0 * longest_move;
            if own.slack <= 0.0 {
                *own = nearest_centre(&by_x, point.position);
            }
            usize::from(own.cluster != before)
        };
        let changed: usize =
            assignments.par_iter_mut().zip(points).with_min_len(POINTS_PER_TASK).map(reassign).sum();
        if changed == 0 {
            break;
        }
        longest_move = move_to_means(points, &assignments, centres);
    }
    Ok(assignments.iter().map(|own| own.cluster).collect())
}

/// Searches outwards along x, among centres that are sorted by it. Of equally near ones, the lowest number wins.
fn nearest_centre(by_x: &[(usize, Position)], position: Position) -> Assignment {
    let mut nearest = (f64::INFINITY, 0);
    let mut second = f64::INFINITY;
    let mut is_in_reach = |&(cluster, centre): &(usize, Position)| {
        let candidate = (squared_distance(position, centre), cluster);
        second = second.min(candidate.0.max(nearest.0));
        if candidate < nearest {
            nearest = candidate;
        }
        (position[0] - centre[0]).powi(2) <= second
    };
    let (left, right) = by_x.split_at(by_x.partition_point(|(_, centre)| centre[0] < position[0]));
    let mut left = left.iter().rev();
    let mut right = right.iter();
    let mut goes_left = true;
    let mut goes_right = true;
    while goes_left || goes_right {
        goes_left = goes_left && left.next().is_some_and(&mut is_in_reach);
        goes_right = goes_right && right.next().is_some_and(&mut is_in_reach);
    }
    Assignment { cluster: nearest.1, slack: second.sqrt() * SAFETY_FACTOR - nearest.0.sqrt() }
}

/// Moves each centre that has points to their weighted mean, and returns the longest move.
fn move_to_means(points: &[WeightedPoint], assignments: &[Assignment], centres: &mut [Position]) -> f64 {
    let mut sums = vec![WeightedPoint { position: [0.0; 3], weight: 0.0 }; centres.len()];
    for (point, own) in points.iter().zip(assignments) {
        let sum = &mut sums[own.cluster];
        sum.weight += point.weight;
        for (total, ordinate) in sum.position.iter_mut().zip(point.position) {
            *total += ordinate * point.weight;
        }
    }
    let mut longest: f64 = 0.0;
    for (centre, sum) in centres.iter_mut().zip(sums).filter(|(_, sum)| sum.weight > 0.0) {
        let mean = sum.position.map(|total| total / sum.weight);
        longest = longest.max(squared_distance(*centre, mean));
        *centre = mean;
    }
    longest.sqrt()
}

/// Replaces the centre of each cluster that is wider than `radius` by the two means of its points.
fn split_wide_clusters(
    points: &[WeightedPoint],
    clusters: &[usize],
    centres: &mut Vec<Position>,
    radius: f64,
    is_cancelled: &(dyn Fn() -> bool + Sync),
) -> Result<()> {
    let mut members = vec![Vec::new(); centres.len()];
    for (point, &cluster) in points.iter().zip(clusters) {
        members[cluster].push(*point);
    }
    for (cluster, members) in members.iter().enumerate() {
        let centre = centres[cluster];
        if members.iter().all(|point| squared_distance(point.position, centre) <= radius * radius) {
            continue;
        }
        let mut halves = distant_pair(members);
        // Rounding can put the mean of equal points beside them.
        if halves[0] != halves[1] {
            converge(members, &mut halves, is_cancelled)?;
            centres[cluster] = halves[0];
            centres.push(halves[1]);
        }
    }
    Ok(())
}
