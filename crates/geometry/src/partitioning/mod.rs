//! Dividing and summarizing sets of bounding boxes.
//!
//! - [`partition`] groups the rows of one input, for parallel tasks or for output files.
//! - [`tiling`] divides both inputs of a join, so that it can run one tile at a time.
//! - [`Covering`] summarizes one input of a join as a filter for the other.

mod covering;
pub mod partition;
pub mod tiling;

pub use self::covering::Covering;
