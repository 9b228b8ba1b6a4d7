//! The run phase: starting the steps of a physical plan.
//!
//! Most steps compute nothing when they start. They add their operator to a pipeline or a SQL statement, and rows flow
//! only when the result is read. A step that materializes its input does run at once.
//!
//! ```text
//! 0  Scan t on a server      gives the statement  SELECT a FROM t
//! 1  Filter a > 1            gives the statement  SELECT a FROM t WHERE a > 1
//! 2  fetch                   gives a stream of that statement's rows
//! ```
//!
//! A plan is dropped for another if a stored result is far from its estimate (`feedback`), or if a stage on a server
//! is late (`watchdog`).

mod counts;
mod driver;
mod feedback;
mod history;
mod rows;
mod scalars;
mod watchdog;

pub(crate) use self::driver::{Released, execute, start_plan};
pub(crate) use self::feedback::is_far_from;
pub(crate) use self::history::History;
pub use self::rows::Rows;
