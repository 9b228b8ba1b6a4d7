//! The spatial operators for rows that do not fit in memory, or on one machine. They go by
//! [tiles](kelir_geometry::tiling).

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
