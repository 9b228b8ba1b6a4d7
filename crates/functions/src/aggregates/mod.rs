//! Replacements for the aggregates of DataFusion that overflow, mishandle NaN or refuse an order.

mod encoded;
mod sliding;
mod string_agg;

use std::sync::Arc;

use datafusion_expr::AggregateUDF;

pub use self::encoded::replacement;
pub use self::sliding::sliding_replacement;
pub use self::string_agg::SORTING_STRING_AGG;

/// The replacement that a serialized plan calls by `name`.
pub fn by_name(name: &str) -> Option<&'static Arc<AggregateUDF>> {
    if name == SORTING_STRING_AGG.name() {
        return Some(&SORTING_STRING_AGG);
    }
    encoded::by_name(name).or_else(|| sliding::by_name(name))
}
