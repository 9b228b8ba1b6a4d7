//! Dividing and summarizing sets of bounding boxes.
//!
//! - [`partition`] groups the rows of one input, for parallel tasks or for output files.
//! - [`tiling`] divides both inputs of a join, so that it can run one tile at a time.
//! - [`Covering`] summarizes one input of a join as a filter for the other.
//! - [`Windows`] filters stored boxes for a test on the globe or in another CRS.

mod covering;
pub mod partition;
pub mod tiling;
mod windows;

pub use self::covering::Covering;
pub use self::windows::Windows;
pub(crate) use self::windows::periodic_copies;
