//! Kelir's geometry kernels: encodings, exact predicates, distances, indexes and joins.
//!
//! The crate knows nothing of plans, SQL or files, so it builds and benchmarks in seconds.
//!
//! - [`Geometry`] is the owned model with Z and M. [`encoding`] reads and writes it, and [`ops`] and
//!   [`geos`](mod@crate::geos) compute on it.
//! - [`Shape`] is a prepared geometry, on which [`Predicate`]s and distances are evaluated.
//! - [`Layer`] is a column of WKB with the bounding box of each row.
//! - [`join`] finds the matching rows of two layers, and [`Dbscan`] clusters the rows of one.
//! - [`partition`] and [`tiling`] divide rows into units of work.
//!
//! This crate serves Kelir's other crates. Only the types that `kelir` re-exports, with the methods that its
//! documentation shows, are stable. Everything else may change in any release.

mod cluster;
mod crs;
mod distance;
pub mod editing;
pub mod encoding;
mod error;
pub mod geography;
pub mod geos;
pub mod h3;
mod index;
pub mod join;
mod layer;
pub mod lines;
mod memory;
mod model;
pub mod mvt;
pub mod ops;
mod partitioning;
mod primitives;
mod shape;
pub mod three_d;
mod topology;

pub use cluster::{Dbscan, WeightedPoint, clusters_intersecting, clusters_within, kmeans};
pub use crs::{Crs, Transformer};
pub use distance::Metric;
pub use encoding::geoarrow::GeometryType;
pub use error::{GeometryError, Result};
pub use geo;
pub use index::PackedTree;
pub use layer::{Layer, PairTester, Row, WkbColumn, point_distances};
pub use memory::pages::prefault;
pub use model::{Body, Dims, Geometry, Kind, MAX_NESTING, Vertex};
pub use partitioning::{Covering, Windows, partition, tiling};
pub use primitives::{Bounds, Xy};
pub use shape::Shape;
pub use topology::{Matrix, Predicate};
