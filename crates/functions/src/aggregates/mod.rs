//! Replacements for the aggregates of DataFusion that overflow, or that mishandle NaN.

mod encoded;
mod sliding;

use std::sync::Arc;

use datafusion_expr::AggregateUDF;

pub use self::encoded::replacement;
pub use self::sliding::sliding_replacement;

/// The replacement that a serialized plan calls by `name`.
pub fn by_name(name: &str) -> Option<&'static Arc<AggregateUDF>> {
    encoded::by_name(name).or_else(|| sliding::by_name(name))
}
