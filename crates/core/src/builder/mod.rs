//! The query builder.

mod closure;
mod frame;
mod results;

pub use self::closure::{RowFn, Value, closure};
pub use self::frame::Frame;
