//! Some rows of an operator's output, on which predicates can be tried.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray};
use arrow::compute::{cast, interleave};
use arrow::datatypes::DataType;
use kelir_functions::{KeyNumbers, binary_bytes, values_longer_than};

/// The maximum number of rows that a sample keeps.
pub const SAMPLE_ROWS: usize = 2048;

/// The values of one column in some of its rows.
#[derive(Debug, Clone)]
pub struct Sample {
    pub(crate) values: ArrayRef,
    /// Identifies the sampled rows. Columns with the same draw are aligned row by row.
    pub(crate) draw: u64,
    pub(crate) is_complete: bool,
    pub(crate) outliers: Option<Arc<Outliers>>,
}

/// The largest values of a binary column, kept apart from its sample.
///
/// A few huge values can dominate a cost. A random sample would either miss them or overweight one that it hit.
#[derive(Debug)]
#[non_exhaustive]
pub struct Outliers {
    /// The values.
    pub values: ArrayRef,
    /// Their share of all rows.
    pub share: f64,
    /// Any value of more bytes than this is one of them.
    pub threshold_bytes: usize,
}

const MAX_OUTLIERS: usize = 48;

/// An outlier is more than this many times as long as the mean value.
const OUTLIER_FACTOR: usize = 16;

impl Outliers {
    pub(super) fn among(arrays: &[&dyn Array]) -> Option<Self> {
        let views: Vec<_> = arrays.iter().map(|array| array.as_binary_view_opt()).collect::<Option<_>>()?;
        let rows: usize = views.iter().map(|views| views.len()).sum();
        let mean_bytes = views.iter().map(|views| binary_bytes(views)).sum::<usize>() / rows.max(1);
        let mut large = values_longer_than(&views, OUTLIER_FACTOR * mean_bytes);
        large.sort_unstable_by(|a, b| b.cmp(a));
        let threshold_bytes =
            large.get(MAX_OUTLIERS).map_or(OUTLIER_FACTOR * mean_bytes, |value| value.bytes);
        let places: Vec<_> = large
            .iter()
            .take_while(|value| value.bytes > threshold_bytes)
            .map(|value| (value.array, value.row))
            .collect();
        let values = interleave(arrays, &places).ok().filter(|values| !values.is_empty())?;
        Some(Self { share: places.len() as f64 / rows as f64, values, threshold_bytes })
    }
}

impl PartialEq for Sample {
    fn eq(&self, other: &Self) -> bool {
        self.draw == other.draw && *self.values == *other.values
    }
}

pub(crate) fn hash_of(parts: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    parts.hash(&mut hasher);
    hasher.finish()
}

/// A stratified sample of `wanted` out of `all` positions. A fixed stride could line up with periodic data.
pub(crate) fn spread(all: usize, wanted: usize) -> impl Iterator<Item = usize> {
    let wanted = wanted.min(all);
    (0..wanted).map(move |i| {
        let start = i * all / wanted;
        let end = (i + 1) * all / wanted;
        start + (i.wrapping_mul(0x9e37_79b9) >> 8) % (end - start)
    })
}

impl Sample {
    /// The values.
    pub fn values(&self) -> &ArrayRef {
        &self.values
    }

    /// Whether no row of its table was left out.
    pub fn is_complete(&self) -> bool {
        self.is_complete
    }

    /// The largest of all values that it was drawn from, if they stand out.
    pub fn outliers(&self) -> Option<&Outliers> {
        self.outliers.as_deref()
    }

    /// Identifies the sampled rows, as a key for [`Planner::remembered`](crate::plugin::Planner::remembered).
    pub fn draw(&self) -> u64 {
        self.draw
    }

    /// The same values as a new draw, no longer aligned with the other columns of the old one.
    pub(super) fn detached(&self, reason: impl Hash) -> Self {
        Self { draw: hash_of((self.draw, reason)), ..self.clone() }
    }

    pub(crate) fn cast(&self, to: &DataType) -> Option<Self> {
        Some(Self { values: cast(&self.values, to).ok()?, ..self.clone() })
    }

    pub(crate) fn incomplete(&self) -> Self {
        Self { is_complete: false, ..self.clone() }
    }

    /// The number of distinct values among `rows`, by the estimator of Haas and Stokes that PostgreSQL also uses.
    pub(super) fn distinct_among(&self, rows: f64) -> Option<f64> {
        let mut keys = KeyNumbers::new([self.values.data_type().clone()]).ok()?;
        let numbers = keys.add(std::slice::from_ref(&self.values)).ok()?;
        let mut counts = vec![0u32; keys.count()];
        numbers.iter().for_each(|&number| counts[number] += 1);
        let drawn = numbers.len() as f64;
        let once = counts.iter().filter(|&&count| count == 1).count() as f64;
        (drawn > 0.0).then(|| drawn * counts.len() as f64 / (drawn - once + once * drawn / rows.max(drawn)))
    }
}
