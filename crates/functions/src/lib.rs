//! PostgreSQL's types, casts, operators and functions, on Arrow arrays.
//!
//! `kelir-sql` decides where a plan calls them. They are a crate of their own because they run once for each row
//! and need full optimization, while the code that plans is built at a low level to save time.

pub mod aggregates;
mod arithmetic;
mod casts;
mod coalesce;
pub mod comparison;
mod containers;
mod datetime;
mod declare;
mod error;
mod floats;
mod identifiers;
mod intervals;
mod json;
mod keys;
mod membership;
pub mod numbers;
mod portable;
mod sizes;
mod subqueries;
mod text;
mod types;
mod unary;

use std::sync::Arc;

use datafusion_expr::ScalarUDF;

pub use self::arithmetic::checked_arithmetic;
pub use self::casts::{CastFunction, can_cast, is_relabelling, shown_as_text};
pub use self::coalesce::coalesce;
pub use self::datetime::StepFunction;
pub use self::declare::{BoundFunction, Function, Parameter, Pattern, Signature, all_functions, overloads};
pub use self::error::ValueError;
pub use self::floats::{CANONICAL_FLOAT, canonical_floats};
pub use self::intervals::INTERVAL_LENGTH;
pub use self::json::to_json;
pub use self::keys::KeyNumbers;
pub use self::membership::Membership;
pub use self::portable::{decode_function, encode_function};
pub use self::sizes::{LongValue, binary_bytes, bytes_of, compact_views, values_longer_than};
pub use self::subqueries::{HAS_ONE_ROW, ROW_ID};
pub use self::text::CaseMapping;
pub use self::types::{EnumType, MAX_DECIMAL_DIGITS, Type, UTC};

/// The scalar function that a serialized plan calls by `name`, among those that SQL cannot name.
pub fn internal_function(name: &str) -> Option<&'static Arc<ScalarUDF>> {
    [&*CANONICAL_FLOAT, &*INTERVAL_LENGTH, &*HAS_ONE_ROW].into_iter().find(|function| function.name() == name)
}
