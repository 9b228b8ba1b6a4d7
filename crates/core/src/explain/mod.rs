//! The chosen plan as a report, with what was measured if the query has run.

mod collect;
mod render;
mod report;

pub use self::report::{Explanation, OperatorReport, TransferReport};
