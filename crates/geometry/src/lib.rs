//! Kelir's geometry kernels: encodings, exact predicates, distances, indexes and joins.
//!
//! Nothing here knows of plans, SQL or files, so a round of tuning takes seconds.
//!
//! - [`Geometry`] is the owned model with Z and M, which [`encoding`] reads and writes.
//! - [`Shape`] is a geometry prepared for [`Predicate`]s.
//! - [`Layer`] is a column of WKB, read in place, and [`join`] pairs the rows of two.
//!
//! This crate serves Kelir's other crates. Only the types that `kelir` re-exports, with the methods that
//! its pages show, are a promise to users. All else may change in any release.

mod bounds;
mod cluster;
mod covering;
mod crs;
mod distance;
pub mod encoding;
mod error;
mod geoarrow;
pub mod geos;
mod index;
pub mod join;
mod layer;
mod model;
pub mod ops;
mod pages;
mod pair;
pub mod partition;
mod pieces;
mod prefetch;
mod segment;
mod shape;
pub mod tiling;
mod topology;

pub use bounds::{Bounds, Xy};
pub use cluster::Dbscan;
pub use covering::Covering;
pub use crs::{Crs, Transformer};
pub use distance::Metric;
pub use error::{GeometryError, Result};
pub use geo;
pub use geoarrow::GeometryType;
pub use index::PackedTree;
pub use layer::{Layer, WkbColumn};
pub use model::{Body, Dims, Geometry, Kind, MAX_NESTING, Vertex};
pub use pages::will_write;
pub use pair::{PairTester, Row, point_distances};
pub use shape::Shape;
pub use topology::{Matrix, Predicate};
