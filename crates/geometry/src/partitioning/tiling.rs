//! Tiling for a partitioned join or clustering, which runs one tile at a time.
//!
//! Each row of one side is assigned to exactly one tile, its *home*, and a tile's extent is the bounding box
//! of those rows. Each row of the other side is replicated to (*visits*) every tile whose extent it
//! intersects. A pair is thus found only in the tile of its home row, and needs no deduplication.

use crate::join::Condition;
use crate::{Bounds, Layer, Metric, Predicate, Result, Shape, Xy};

/// How to derive a box for each row, such that two rows can match only if their boxes intersect.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Footprint {
    /// The row's bounding box.
    Box,
    /// The row's bounding box, or the origin for an empty geometry, since all of those are equal.
    BoxOrOrigin,
    /// The whole plane.
    Everywhere,
    /// The row's bounding box, expanded by its reach.
    Reach(Metric),
}

impl Footprint {
    /// Every variant, so that one can be serialized as its index.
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

    /// The box of each row, given its `reach`. A row that can have no match gets an empty box.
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

/// A k-d tree over the four sides of a box, whose leaves are the tiles. Cutting by sides rather than by
/// centres also separates large boxes from small ones.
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
    /// One for each inner node. The children of node `i` are `2i + 1` and `2i + 2`.
    cuts: Vec<Cut>,
    /// For each node, inner or not.
    extents: Vec<Bounds>,
}

/// Sends a box to the second child if the coordinate of its `side` is at least `from`.
#[derive(Debug, Clone, Copy, PartialEq)]
struct Cut {
    /// An index into the result of [`sides`].
    side: usize,
    from: f64,
}

impl Tiling {
    /// At least `wanted` tiles, which divide the weight of a `sample` of boxes about evenly. Their extents
    /// are empty until [`Tiling::extend`] is called.
    pub fn new(mut sample: Vec<(Bounds, f64)>, wanted: usize) -> Self {
        sample.retain(|(bounds, _)| !bounds.is_empty());
        let mut tiling = Self::uncut(wanted.next_power_of_two() - 1);
        tiling.cut(0, &mut sample);
        tiling
    }

    fn uncut(inner: usize) -> Self {
        Self {
            cuts: vec![Cut { side: 0, from: f64::INFINITY }; inner],
            extents: vec![Bounds::EMPTY; 2 * inner + 1],
        }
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
        let lowest = value(&sample[0]);
        let middle = middle.map_or(f64::NEG_INFINITY, value);
        // Equal values stay together, so the cut has to lie above the least.
        let Some(low) = sample.iter().position(|one| value(one) > lowest && value(one) >= middle) else {
            return;
        };
        self.cuts[node] = Cut { side, from: value(&sample[low]) };
        let (low, high) = sample.split_at_mut(low);
        self.cut(2 * node + 1, low);
        self.cut(2 * node + 2, high);
    }

    /// How many tiles there are.
    pub fn tiles(&self) -> usize {
        self.cuts.len() + 1
    }

    /// The tile to which a box is assigned.
    #[inline]
    pub fn home_of(&self, bounds: &Bounds) -> usize {
        let sides = sides(bounds);
        let mut node = 0;
        while let Some(&Cut { side, from }) = self.cuts.get(node) {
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

    /// The bounding box of the rows that are assigned to a tile.
    pub fn extent(&self, tile: usize) -> &Bounds {
        &self.extents[tile + self.cuts.len()]
    }

    /// Calls `visit` with each tile whose extent meets `bounds`.
    #[inline]
    pub fn each_visited(&self, bounds: &Bounds, mut visit: impl FnMut(usize)) {
        // A stackless traversal: with nodes numbered from 1, the bits of a number are the path to it.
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
        let cuts = self.cuts.iter().flat_map(|&Cut { side, from }| [side as f64, from]);
        cuts.chain((0..self.tiles()).flat_map(|tile| sides(self.extent(tile)))).collect()
    }

    /// `None` if the numbers are not those of a tiling.
    pub fn from_numbers(numbers: &[f64]) -> Option<Self> {
        let tiles = (numbers.len() + 2) / 6;
        if !tiles.is_power_of_two() {
            return None;
        }
        let (cuts, extents) = numbers.split_at(2 * (tiles - 1));
        let cuts =
            cuts.chunks_exact(2).map(|cut| Cut { side: (cut[0] as usize).min(3), from: cut[1] }).collect();
        let mut tiling = Self { cuts, ..Self::uncut(tiles - 1) };
        for (tile, &[a, b, c, d]) in extents.as_chunks().0.iter().enumerate().take(tiles) {
            tiling.extend(tile, &Bounds::new(a, b, c, d));
        }
        Some(tiling)
    }
}
