//! What is known of some rows: their number, their width, the ranges of their values and a sample.

mod estimate;
mod range;
mod sample;

pub use self::estimate::{ColumnEstimate, Estimate};
pub use self::range::Range;
pub(crate) use self::range::comparison;
pub use self::sample::{Outliers, SAMPLE_ROWS, Sample};
pub(crate) use self::sample::{hash_of, spread};
