//! Running `WITH RECURSIVE`.
//!
//! The rows of the first term fill the *work table*. Each *step* runs the recursive term on that table, and its rows
//! replace the table's, until a step gives none. With `n < 3` as the step's filter and `n + 1` as its projection:
//!
//! ```text
//! first term    gives 1
//! step 1        reads 1, gives 2
//! step 2        reads 2, gives 3
//! step 3        reads 3, gives nothing
//! ```
//!
//! The loop runs in this process, but a step is a query of its own that may use any platform. It starts only when the
//! rows before it have been read, so a `LIMIT` can end an endless recursion.

mod distinct;
mod mapping;
mod steps;

pub(crate) use self::mapping::RecursionMapping;
