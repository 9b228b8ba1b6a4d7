//! The spatial operators for rows that do not fit in memory, or on one machine.
//!
//! Space is cut into [tiles](kelir_geometry::tiling). A row's *footprint* is its bounding box, widened by its
//! distance limit. Each row of one side has exactly one *home* tile, and a row of the other side *visits*
//! every tile whose extent its footprint meets, so each pair is found once.

mod dbscan;
mod disk;
mod join;
mod merge;
mod nearest;
mod placer;
mod sampler;

pub(crate) use self::dbscan::TiledDbscan;
pub(super) use self::join::TiledJoin;
#[cfg(feature = "cluster")]
pub(crate) use self::placer::{Placement, Placer, Route, with_columns, without_columns};
#[cfg(feature = "cluster")]
pub(crate) use self::sampler::{Sampled, Sampler};
