//! Finding the pairs of rows that satisfy a spatial condition.
//!
//! One side is indexed once by [`Matcher::new`]. The other is probed against it a batch at a time,
//! from any number of threads. The result is row numbers only.

mod bands;
mod estimate;
mod nearest;
mod ranks;
mod refine;
mod search;
mod tasks;
mod timed_points;

use std::ops::Range;

pub use self::bands::Band;
pub use self::estimate::{Sampled, Shares, shares};
use self::nearest::NearestIndex;
use self::search::SearchIndex;
use crate::{GeometryError, Layer, Metric, Predicate, Result};

/// About how many pairs are handled at once: enough to amortise a call, few enough for the cache.
const CHUNK: usize = 16_384;

/// What must hold from a probing row to an indexed row.
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub enum Condition {
    /// A topological predicate.
    Holds(Predicate),
    /// Their distance is at most, or if `strict` below, the sum of their [`Reach`]es.
    Near {
        /// How the distance is measured.
        metric: Metric,
        /// Whether a pair at exactly that distance is left out.
        strict: bool,
    },
    /// The indexed row is one of the `k` nearest with the same [`Band::key`], at most `limit` away.
    Nearest {
        /// How the distance is measured.
        metric: Metric,
        /// How many rows each probing row is paired with, at most.
        k: usize,
        /// The greatest distance.
        limit: f64,
    },
}

/// Which index a join or a filter uses.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default)]
#[non_exhaustive]
pub enum IndexMode {
    /// A stored index where that is cheaper, and otherwise one that suits the boxes.
    #[default]
    Auto,
    /// None: the boxes of all pairs are compared.
    None,
    /// One that is built for the query. With a node size it is an R-tree of that size.
    Built(Option<usize>),
    /// A file's stored index however many rows it finds, and otherwise as `Auto`.
    Stored,
    /// As `Auto`, and a Parquet file that has no index gets one from a query that reads all its geometry.
    Saved,
}

/// One side's share of the distance in [`Condition::Near`]. NaN stands for NULL.
#[derive(Debug, Clone)]
pub enum Reach {
    /// The same for all rows.
    Constant(f64),
    /// One for each row.
    PerRow(Vec<f64>),
}

impl Reach {
    #[inline]
    fn of(&self, row: usize) -> f64 {
        match self {
            Reach::Constant(reach) => *reach,
            Reach::PerRow(reaches) => reaches[row],
        }
    }
}

/// The rows of one side of a join.
#[non_exhaustive]
pub struct Side {
    /// The geometries.
    pub layer: Layer,
    /// How far each row reaches.
    pub reach: Reach,
    /// If both sides have them, only rows whose bands overlap are paired.
    pub bands: Option<Vec<Band>>,
}

impl Side {
    /// Geometries with no reach and no bands.
    pub fn new(layer: Layer) -> Self {
        Self { layer, reach: Reach::Constant(0.0), bands: None }
    }

    /// An empty side with room for so many rows, which costs nothing until it is used.
    pub fn with_capacity(rows: usize) -> Self {
        Self::new(Layer::with_capacity(rows))
    }

    /// Adds the rows of `part`, which must be like the earlier ones in its kind of reach and in having bands.
    pub fn append(&mut self, part: Side) {
        self.layer.append(part.layer);
        match (&mut self.reach, part.reach) {
            (Reach::PerRow(so_far), Reach::PerRow(more)) => so_far.extend(more),
            (so_far, first) => *so_far = first,
        }
        if let Some(bands) = part.bands {
            self.bands.get_or_insert_with(|| Vec::with_capacity(self.layer.bounds.capacity())).extend(bands);
        }
    }

    /// The rows of all `parts`.
    pub fn concat(parts: Vec<Side>) -> Self {
        let mut all = Self::with_capacity(parts.iter().map(|part| part.layer.len()).sum());
        parts.into_iter().for_each(|part| all.append(part));
        all
    }
}

/// Pairs of row numbers, in no order.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct Pairs {
    /// Rows of the probing side.
    pub probes: Vec<u32>,
    /// Rows of the indexed side.
    pub matches: Vec<u32>,
    /// How many pairs passed the index and were examined.
    pub candidates: usize,
}

impl Pairs {
    /// Pairs that all count as candidates.
    pub fn new(probes: Vec<u32>, matches: Vec<u32>) -> Self {
        Self { candidates: probes.len(), probes, matches }
    }
}

#[allow(clippy::large_enum_variant, reason = "a join has one, which every search reads")]
enum Index {
    Search(SearchIndex),
    Nearest(NearestIndex),
}

/// The indexed side of a join.
///
/// ```
/// use kelir_geometry::join::{Condition, Matcher, Side};
/// use kelir_geometry::{Bounds, Geometry, Layer, Predicate};
///
/// let side = |all: &[Geometry]| {
///     Layer::new(all.iter().map(|one| Some(one.to_wkb())).collect::<Vec<_>>()).map(Side::new)
/// };
/// let zones = side(&[Geometry::rectangle(&Bounds::new(0.0, 0.0, 2.0, 2.0))])?;
/// let points = side(&[Geometry::point(2.0, 1.0), Geometry::point(1.0, 1.0)])?;
///
/// let matcher = Matcher::new(zones, Condition::Holds(Predicate::Within), 0.0)?;
/// let pairs = matcher.next_pairs(&points, &mut (0..2))?;
/// assert_eq!((pairs.probes, pairs.matches), (vec![1], vec![0]));
/// # Ok::<(), kelir_geometry::GeometryError>(())
/// ```
pub struct Matcher {
    side: Side,
    condition: Condition,
    index: Index,
}

impl Matcher {
    /// Indexes `side`. `probe_reach` is the usual reach of the probing rows, and only tunes the index.
    pub fn new(side: Side, condition: Condition, probe_reach: f64) -> Result<Self> {
        Self::with_index(side, condition, probe_reach, IndexMode::Auto)
    }

    /// As [`Matcher::new`], with a choice of index. Nearest neighbours always build their own.
    pub fn with_index(side: Side, condition: Condition, probe_reach: f64, mode: IndexMode) -> Result<Self> {
        if side.layer.len() > i32::MAX as usize {
            return Err(GeometryError::Argument(format!(
                "the indexed side of a join has over {} rows",
                i32::MAX
            )));
        }
        let index = match condition {
            Condition::Holds(predicate) => Index::Search(SearchIndex::for_predicate(&side, predicate, mode)?),
            Condition::Near { metric, strict } => {
                Index::Search(SearchIndex::for_distance(&side, metric, strict, probe_reach, mode)?)
            }
            Condition::Nearest { metric, k, limit } => {
                Index::Nearest(NearestIndex::new(&side, metric, k, limit)?)
            }
        };
        Ok(Self { side, condition, index })
    }

    /// The number of indexed rows.
    pub fn rows(&self) -> usize {
        self.side.layer.len()
    }

    /// The indexed rows.
    pub fn side(&self) -> &Side {
        &self.side
    }

    /// All pairs of the first few `rows` of `probe`, which it takes off that range.
    pub fn next_pairs(&self, probe: &Side, rows: &mut Range<usize>) -> Result<Pairs> {
        let mut pairs = self.next_candidates(probe, rows)?;
        self.refine(probe, &mut pairs)?;
        Ok(pairs)
    }

    /// The first half of [`Matcher::next_pairs`], for a caller who can rule some out more cheaply.
    pub fn next_candidates(&self, probe: &Side, rows: &mut Range<usize>) -> Result<Pairs> {
        match &self.index {
            Index::Search(index) => index.next_candidates(&self.side, probe, rows),
            Index::Nearest(index) => index.next_pairs(&self.side, probe, rows),
        }
    }

    /// The second half: keeps the candidates for which the condition holds.
    pub fn refine(&self, probe: &Side, candidates: &mut Pairs) -> Result<()> {
        match &self.index {
            Index::Search(index) => index.test.refine(candidates, probe, &self.side),
            Index::Nearest(_) => Ok(()),
        }
    }
}
