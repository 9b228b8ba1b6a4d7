//! Clustering: exact, parallel DBSCAN, [`connected`] components, and [k-means](kmeans()).
//!
//! DBSCAN clusters points in the plane on a grid ([`by_cells`]), and every other input from a distance
//! self-join ([`by_pairs`]). Both merge clusters in a concurrent union-find.

mod by_cells;
mod by_pairs;
mod connected;
mod kmeans;
mod union_find;

pub use self::connected::{clusters_intersecting, clusters_within};
pub use self::kmeans::{WeightedPoint, kmeans};
use self::union_find::UnionFind;
use crate::join::Side;
use crate::{GeometryError, Metric, Result};

const NOISE: u32 = u32::MAX;

/// Density-based clustering (DBSCAN).
///
/// A row is a *core* row if at least `min_points` rows, itself included, lie within `eps` of it. Core rows
/// within `eps` of each other belong to one cluster. A *border* row is not core, but lies within `eps` of a
/// core row and joins that row's cluster. All other rows are *noise*.
///
/// A border row near two clusters joins only one of them and does not link them, so a cluster can end up with
/// fewer than `min_points` rows.
///
/// ```
/// use kelir_geometry::join::Side;
/// use kelir_geometry::{Dbscan, Geometry, Layer, Metric};
///
/// let points = [0.0, 1.0, 9.0].map(|x| Some(Geometry::point(x, 0.0).to_wkb()));
/// let side = Side::new(Layer::new(points.to_vec())?);
/// let clusters = Dbscan::new(1.5, 2, Metric::Planar)?.run(side, &|| false)?;
/// assert_eq!(clusters, [Some(0), Some(0), None]);
/// # Ok::<(), kelir_geometry::GeometryError>(())
/// ```
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Dbscan {
    eps: f64,
    min_points: usize,
    metric: Metric,
}

impl Dbscan {
    /// Fails if `eps` is negative or NaN.
    pub fn new(eps: f64, min_points: usize, metric: Metric) -> Result<Self> {
        if eps >= 0.0 {
            Ok(Self { eps, min_points, metric })
        } else {
            Err(GeometryError::Argument(format!("eps must be zero or more, but is {eps}")))
        }
    }

    /// The cluster of each row, or `None` for noise and NULL.
    ///
    /// Rows with different [`Band::key`](crate::join::Band::key)s are clustered separately, and the clusters
    /// of each key are numbered from 0 in the order of their first rows. The call fails soon after
    /// `is_cancelled` returns true.
    pub fn run(&self, side: Side, is_cancelled: &(dyn Fn() -> bool + Sync)) -> Result<Vec<Option<u32>>> {
        let keys = keys(&side);
        let Labels { roots, .. } = self.roots(side, &keys, is_cancelled)?;
        let mut numbers = vec![NOISE; roots.len()];
        let mut next = std::collections::HashMap::new();
        let number = |(row, &root): (usize, &u32)| {
            let number = numbers.get_mut(root as usize)?;
            if *number == NOISE {
                *number = *next.entry(keys.get(row)).and_modify(|last| *last += 1).or_insert(0);
            }
            Some(*number)
        };
        Ok(roots.iter().enumerate().map(number).collect())
    }

    /// For each row, its cluster's id and whether it is a core row, as needed to merge the clusters of
    /// several tiles. The ids are below the number of rows, and unique across keys.
    pub fn members(
        &self,
        side: Side,
        is_cancelled: &(dyn Fn() -> bool + Sync),
    ) -> Result<Vec<(Option<u32>, bool)>> {
        let keys = keys(&side);
        let Labels { roots, is_core } = self.roots(side, &keys, is_cancelled)?;
        Ok(roots.into_iter().map(|root| (root != NOISE).then_some(root)).zip(is_core).collect())
    }

    fn roots(&self, side: Side, keys: &[u32], is_cancelled: &(dyn Fn() -> bool + Sync)) -> Result<Labels> {
        let check_cancelled = || fail_if_cancelled(is_cancelled);
        match by_cells::roots(self, &side, keys, &check_cancelled)? {
            Some(labels) => Ok(labels),
            None => by_pairs::roots(self, side, &check_cancelled),
        }
    }
}

/// The clusters before they are numbered consecutively.
struct Labels {
    /// For each row, a number that identifies its cluster, or [`NOISE`].
    roots: Vec<u32>,
    is_core: Vec<bool>,
}

/// Returns an error once the work has been cancelled.
type CancelCheck<'a> = &'a (dyn Fn() -> Result<()> + Sync);

fn fail_if_cancelled(is_cancelled: &(dyn Fn() -> bool + Sync)) -> Result<()> {
    if is_cancelled() { Err(GeometryError::Cancelled) } else { Ok(()) }
}

fn keys(side: &Side) -> Vec<u32> {
    side.bands.iter().flatten().map(|band| band.key().unwrap_or(0)).collect()
}
