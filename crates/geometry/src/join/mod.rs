//! Spatial joins: finding the pairs of rows that satisfy a spatial condition.
//!
//! As in a hash join, [`Matcher::new`] indexes the *build side* once, and the *probe side* is matched against
//! it a batch at a time, from any number of threads. The result is row numbers only. A batch goes through two
//! steps:
//!
//! 1. **Filter** ([`Matcher::next_candidates`]). Each probe row's bounding box, widened by the join's
//!    distance, is a search window. The build rows whose boxes intersect it are the *candidates*.
//! 2. **Refine** ([`Matcher::refine`]). Each candidate is tested exactly. Geometries are decoded and prepared
//!    on first use, and points and rectangles are never decoded.
//!
//! The index depends on the condition and on the data:
//!
//! - A predicate or a distance uses a uniform grid, or a packed Hilbert R-tree if the boxes are too skewed.
//! - With an equality key or a time range (a [`Band`]), the rows are sorted into time slabs, each with such
//!   an index. Points in a planar distance join use one space-time grid instead.
//! - Nearest neighbours use a k-d tree for points in the plane, and otherwise a best-first search of an
//!   R-tree. These searches are exact, and have no refine step.

mod bands;
mod filter;
mod nearest;
mod ranks;
mod refine;
mod selectivity;
mod tasks;
mod timed_points;

use std::ops::Range;

pub use self::bands::Band;
use self::filter::FilterIndex;
use self::nearest::NearestIndex;
pub use self::selectivity::{Sampled, Selectivity, selectivity};
use crate::{GeometryError, Layer, Metric, Predicate, Result};

/// The target size of a batch: large enough to amortize a call, and small enough for the cache.
const PAIRS_PER_BATCH: usize = 16_384;

/// The join condition, with the probe row as first argument and the build row as second.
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
    /// The build row is one of the `k` nearest with the same [`Band::key`], at most `limit` away.
    Nearest {
        /// How the distance is measured.
        metric: Metric,
        /// The maximum number of matches for each probe row.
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
    /// A file's stored index whatever its selectivity, and `Auto` for a file without one.
    Stored,
    /// As `Auto`, and a query that reads all the geometry of a Parquet file without an index stores one for
    /// it.
    Saved,
}

/// One side's part of the distance in [`Condition::Near`], as if its rows were buffered by that radius. NaN
/// stands for NULL.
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
    /// The radius of each row in a distance join.
    pub reach: Reach,
    /// If both sides have them, only rows whose bands overlap are paired.
    pub bands: Option<Vec<Band>>,
}

impl Side {
    /// Geometries with no reach and no bands.
    pub fn new(layer: Layer) -> Self {
        Self { layer, reach: Reach::Constant(0.0), bands: None }
    }

    /// An empty side with space reserved for `rows` rows. The memory is not touched until it is used.
    pub fn with_capacity(rows: usize) -> Self {
        Self::new(Layer::with_capacity(rows))
    }

    /// Appends the rows of `part`, which must have the same variant of [`Reach`] as the earlier rows, and
    /// bands only if they do.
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
    /// Rows of the probe side.
    pub probes: Vec<u32>,
    /// Rows of the build side.
    pub matches: Vec<u32>,
    /// How many pairs passed the index and were examined.
    pub candidates: usize,
}

impl Pairs {
    /// Pairs that all count as candidates.
    pub fn new(probes: Vec<u32>, matches: Vec<u32>) -> Self {
        Self { candidates: probes.len(), probes, matches }
    }

    /// Pairs the row `probe` with each of `matches`.
    pub fn push(&mut self, probe: u32, matches: impl IntoIterator<Item = u32>) {
        self.matches.extend(matches);
        self.probes.resize(self.matches.len(), probe);
    }

    /// Adds all pairs of `more`.
    pub fn append(&mut self, more: Pairs) {
        self.probes.extend(more.probes);
        self.matches.extend(more.matches);
        self.candidates += more.candidates;
    }
}

#[allow(clippy::large_enum_variant, reason = "a join has one, which every search reads")]
enum Index {
    Filter(FilterIndex),
    Nearest(NearestIndex),
}

/// The build side of a join, with its index.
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
    /// Indexes `side`. `probe_reach` is the typical reach of the probe rows, and only tunes the index.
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
            Condition::Holds(predicate) => Index::Filter(FilterIndex::for_predicate(&side, predicate, mode)?),
            Condition::Near { metric, strict } => {
                Index::Filter(FilterIndex::for_distance(&side, metric, strict, probe_reach, mode)?)
            }
            Condition::Nearest { metric, k, limit } => {
                Index::Nearest(NearestIndex::new(&side, metric, k, limit)?)
            }
        };
        Ok(Self { side, condition, index })
    }

    /// The number of build rows.
    pub fn rows(&self) -> usize {
        self.side.layer.len()
    }

    /// The build side.
    pub fn side(&self) -> &Side {
        &self.side
    }

    /// Joins the next batch of `rows` of `probe`, and advances `rows` past it. Call it until `rows` is empty.
    pub fn next_pairs(&self, probe: &Side, rows: &mut Range<usize>) -> Result<Pairs> {
        let mut pairs = self.next_candidates(probe, rows)?;
        self.refine(probe, &mut pairs)?;
        Ok(pairs)
    }

    /// The filter step of [`Matcher::next_pairs`], for a caller that applies a cheap residual filter before
    /// refining.
    pub fn next_candidates(&self, probe: &Side, rows: &mut Range<usize>) -> Result<Pairs> {
        match &self.index {
            Index::Filter(index) => index.next_candidates(&self.side, probe, rows),
            Index::Nearest(index) => index.next_pairs(&self.side, probe, rows),
        }
    }

    /// As [`Matcher::next_pairs`] for [`Condition::Nearest`], but with any `k` and with the rows of SQL's
    /// `ORDER BY distance LIMIT k`. Unless the condition limits the distance, a NULL or empty build row comes
    /// after all others, and a NULL or empty probe row gets any `k`.
    pub fn next_in_order(&self, probe: &Side, rows: &mut Range<usize>, k: usize) -> Result<Pairs> {
        match &self.index {
            Index::Nearest(index) if k > 0 => index.next_in_order(&self.side, probe, rows, k),
            _ => Err(GeometryError::Argument("only a kNN join with a k of 1 or more orders its rows".into())),
        }
    }

    /// The refine step: keeps the candidates for which the condition holds.
    pub fn refine(&self, probe: &Side, candidates: &mut Pairs) -> Result<()> {
        match &self.index {
            Index::Filter(index) => index.test.refine(candidates, probe, &self.side),
            Index::Nearest(_) => Ok(()),
        }
    }
}
