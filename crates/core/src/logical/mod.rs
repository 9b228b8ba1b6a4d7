//! This crate's own nodes in DataFusion's logical plans, and what it needs to know of any operator.

mod describe;
mod operator;
mod pin;
mod recursion;
mod repeatable;
mod shared;

pub(crate) use self::describe::{operator_detail, operator_name};
pub use self::operator::operator;
pub(crate) use self::operator::{output_schema, with_unique_names};
pub(crate) use self::pin::{pin, pin_of};
pub(crate) use self::recursion::Recursion;
pub(crate) use self::repeatable::is_repeatable_in_sql;
pub(crate) use self::shared::{Shared, is_shared, shared};
