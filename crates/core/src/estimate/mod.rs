//! The estimate phase: the cardinality (number of rows) and the width of each operator's output.
//!
//! Estimates are computed from the sources up. Each column carries a sample, so a filter is tried on real values.
//! The rows that pass are the sample for the operators above.
//!
//! ```text
//! Aggregate count(*) by kind        Aggregate           12 rows   12 kinds among the rows that passed
//!   Filter height > 20                Filter        50,000 rows   5% of the sample passes
//!     Scan trees                        Scan     1,000,000 rows   from the source, with 2,048 sampled
//! ```
//!
//! Plugins are asked about their own operators and functions, through `PluginEstimates`. Where an earlier
//! query has shown an estimate to be wrong, `observations` has the actual number.

mod cancelled;
mod context;
mod fingerprint;
mod gather;
mod observations;
mod relational;
mod scan;
mod selectivity;
mod trial;

pub use self::cancelled::CancelledStage;
pub(crate) use self::context::{EstimateContext, PluginEstimates, QueryStatistics};
pub(crate) use self::gather::{draw_samples, sample_requests};
pub(crate) use self::observations::Observations;
pub(crate) use self::relational::{estimate_column, estimate_operator, estimate_plan};
pub(crate) use self::scan::estimate_scan;
pub(crate) use self::selectivity::{filtered, selectivity};
pub(crate) use self::trial::sample_expression;
