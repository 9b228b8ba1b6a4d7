//! The functions that Kelir's SQL runs in place of DataFusion's, where those give other answers than PostgreSQL.
//!
//! `kelir-sql` decides where a plan calls them. They are a crate of their own because they run once for each row
//! and need full optimization, while the code that plans is built at a low level to save time.

pub mod aggregates;
mod arithmetic;
mod coalesce;
mod floats;
mod intervals;
mod keys;
mod sizes;
mod unary;

use std::sync::Arc;

use datafusion_expr::ScalarUDF;

pub use self::arithmetic::checked_arithmetic;
pub use self::coalesce::coalesce;
pub use self::floats::{CANONICAL_FLOAT, canonical_floats};
pub use self::intervals::INTERVAL_LENGTH;
pub use self::keys::KeyNumbers;
pub use self::sizes::{LongValue, binary_bytes, bytes_of, compact_views, values_longer_than};

/// The scalar function that a serialized plan calls by `name`, among those that SQL cannot name.
pub fn internal_function(name: &str) -> Option<&'static Arc<ScalarUDF>> {
    [&*CANONICAL_FLOAT, &*INTERVAL_LENGTH].into_iter().find(|function| function.name() == name)
}
