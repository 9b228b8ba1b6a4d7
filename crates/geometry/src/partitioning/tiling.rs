//! Cutting the plane into tiles, so that a join or a clustering can go one tile at a time.
//!
//! Each row of one side is *at home* in exactly one tile, and the tile's extent is the box around
//! those rows. A row of the other side *visits* each tile whose extent it meets. So a pair is found
//! in just one tile, that of its home row, and nothing has to be deduplicated.

use crate::join::Condition;
use crate::{Bounds, Layer, Metric, Predicate, Result, Shape, Xy};

/// A box for each row, such that two rows can be a pair only if theirs meet.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Footprint {
    /// Its own box.
    Box,
    /// Its own box, and for EMPTY the origin, since all such are equal.
    BoxOrOrigin,
    /// The whole plane.
    Everywhere,
    /// All that lies within its reach.
    Reach(Metric),
}

impl Footprint {
    /// Each kind, so that one can be named by its position.
    pub const ALL: [Footprint; 6] = [
        Self::Box,
        Self::BoxOrOrigin,
        Self::Everywhere,
        Self::Reach(Metric::Planar),
        Self::Reach(Metric::Sphere),
        Self::Reach(Metric::Spheroid),
    ];

    /// The kind that suits `condition`. For nearest neighbours, the reach is that of the farthest.
    pub fn for_condition(condition: Condition) -> Self {
        match condition {
            Condition::Holds(Predicate::Disjoint) => Self::Everywhere,
            Condition::Holds(Predicate::Equals) => Self::BoxOrOrigin,
            Condition::Holds(_) => Self::Box,
            Condition::Near { metric, .. } | Condition::Nearest { metric, .. } => Self::Reach(metric),
        }
    }

    /// That of each row, given its `reach`; an empty box for one that can have no pair.
    pub fn of(self, layer: &Layer, reach: impl Fn(usize) -> f64) -> Result<Vec<Bounds>> {
        let mut scratch = Shape::default();
        let of_row = |(row, own): (usize, &Bounds)| {
            Ok(match self {
                _ if layer.is_null(row) => Bounds::EMPTY,
                Self::Everywhere => Bounds::EVERYWHERE,
                Self::BoxOrOrigin if own.is_empty() => Bounds::at(Xy::default()),
                Self::Box | Self::BoxOrOrigin => *own,
                Self::Reach(_) if own.is_empty() || reach(row).is_nan() => Bounds::EMPTY,
                Self::Reach(metric) => {
                    match metric.windows(&metric.box_of(layer, row, &mut scratch)?, reach(row)) {
                        // An infinite side turns into NaN when it is moved.
                        (window, _) if window.is_empty() => Bounds::EVERYWHERE,
                        (window, beyond) => window.union(&beyond.unwrap_or_default()),
                    }
                }
            })
        };
        layer.bounds.iter().enumerate().map(of_row).collect()
    }
}

#[inline]
fn sides(bounds: &Bounds) -> [f64; 4] {
    [bounds.min.x, bounds.min.y, bounds.max.x, bounds.max.y]
}

/// A binary tree of cuts, each by one of a box's four sides. That also keeps large boxes from small ones.
///
/// ```
/// use kelir_geometry::tiling::Tiling;
/// use kelir_geometry::{Bounds, Xy};
///
/// let points: Vec<_> = (0..100).map(|x| (Bounds::at(Xy::new(f64::from(x), 0.0)), 1.0)).collect();
/// let mut tiling = Tiling::new(points.clone(), 4);
/// points.iter().for_each(|(point, _)| tiling.extend(tiling.home_of(point), point));
///
/// let mut visited = Vec::new();
/// tiling.each_visited(&Bounds::new(20.0, -1.0, 30.0, 1.0), |tile| visited.push(tile));
/// assert_eq!(visited, [0, 1]);
/// ```
#[derive(Debug, Clone, PartialEq)]
pub struct Tiling {
    /// For each inner node, a side and the value from which a box goes to the second child.
    /// The children of node `i` are `2i + 1` and `2i + 2`.
    cuts: Vec<(usize, f64)>,
    /// For each node, inner or not.
    extents: Vec<Bounds>,
}

impl Tiling {
    /// At least `wanted` tiles, each with about the same weight of a `sample` of boxes. All are still empty.
    pub fn new(mut sample: Vec<(Bounds, f64)>, wanted: usize) -> Self {
        sample.retain(|(bounds, _)| !bounds.is_empty());
        let mut tiling = Self::uncut(wanted.next_power_of_two() - 1);
        tiling.cut(0, &mut sample);
        tiling
    }

    fn uncut(inner: usize) -> Self {
        Self { cuts: vec![(0, f64::INFINITY); inner], extents: vec![Bounds::EMPTY; 2 * inner + 1] }
    }

    fn cut(&mut self, node: usize, sample: &mut [(Bounds, f64)]) {
        if node >= self.cuts.len() || sample.len() < 2 {
            return;
        }
        let spread = |side: usize| {
            let values =
                sample.iter().map(|(bounds, _)| sides(bounds)[side]).filter(|value| value.is_finite());
            Bounds::around(values.map(|value| Xy::new(value, 0.0))).width()
        };
        let side = (0..4).max_by(|&a, &b| spread(a).total_cmp(&spread(b))).unwrap_or_default();
        let value = |(bounds, _): &(Bounds, f64)| sides(bounds)[side];
        sample.sort_unstable_by(|a, b| value(a).total_cmp(&value(b)));
        let mut left = sample.iter().map(|(_, weight)| weight).sum::<f64>() / 2.0;
        let middle = sample.iter().find(|(_, weight)| {
            left -= weight;
            left < 0.0
        });
        let (least, middle) = (value(&sample[0]), middle.map_or(f64::NEG_INFINITY, value));
        // Equal values stay together, so the cut has to lie above the least.
        let Some(low) = sample.iter().position(|one| value(one) > least && value(one) >= middle) else {
            return;
        };
        self.cuts[node] = (side, value(&sample[low]));
        let (low, high) = sample.split_at_mut(low);
        self.cut(2 * node + 1, low);
        self.cut(2 * node + 2, high);
    }

    /// How many tiles there are.
    pub fn tiles(&self) -> usize {
        self.cuts.len() + 1
    }

    /// The tile in which a box is at home.
    #[inline]
    pub fn home_of(&self, bounds: &Bounds) -> usize {
        let (sides, mut node) = (sides(bounds), 0);
        while let Some(&(side, from)) = self.cuts.get(node) {
            node = 2 * node + 1 + usize::from(sides[side] >= from);
        }
        node - self.cuts.len()
    }

    /// Makes a tile's extent hold `bounds`.
    pub fn extend(&mut self, tile: usize, bounds: &Bounds) {
        for node in std::iter::successors(Some(tile + self.cuts.len()), |node| Some(node.checked_sub(1)? / 2))
        {
            self.extents[node] = self.extents[node].union(bounds);
        }
    }

    /// The box around all that is at home in a tile.
    pub fn extent(&self, tile: usize) -> &Bounds {
        &self.extents[tile + self.cuts.len()]
    }

    /// Calls `visit` with each tile whose extent meets `bounds`.
    #[inline]
    pub fn each_visited(&self, bounds: &Bounds, mut visit: impl FnMut(usize)) {
        // The path down the tree, as a node's number from 1, is its own stack.
        let mut node = usize::from(!bounds.is_empty());
        while node > 0 {
            let extent = &self.extents[node - 1];
            if extent.intersects(bounds) && !extent.is_empty() {
                if node <= self.cuts.len() {
                    node *= 2;
                    continue;
                }
                visit(node - self.tiles());
            }
            node >>= node.trailing_ones();
            node += usize::from(node > 0);
        }
    }

    /// The form that [`Tiling::from_numbers`] reads.
    pub fn to_numbers(&self) -> Vec<f64> {
        let cuts = self.cuts.iter().flat_map(|&(side, from)| [side as f64, from]);
        cuts.chain((0..self.tiles()).flat_map(|tile| sides(self.extent(tile)))).collect()
    }

    /// `None` if the numbers are not those of a tiling.
    pub fn from_numbers(numbers: &[f64]) -> Option<Self> {
        let tiles = Some((numbers.len() + 2) / 6).filter(|tiles| tiles.is_power_of_two())?;
        let (cuts, extents) = numbers.split_at(2 * (tiles - 1));
        let cuts = cuts.chunks_exact(2).map(|cut| ((cut[0] as usize).min(3), cut[1])).collect();
        let mut tiling = Self { cuts, ..Self::uncut(tiles - 1) };
        for (tile, &[a, b, c, d]) in extents.as_chunks().0.iter().enumerate().take(tiles) {
            tiling.extend(tile, &Bounds::new(a, b, c, d));
        }
        Some(tiling)
    }
}
