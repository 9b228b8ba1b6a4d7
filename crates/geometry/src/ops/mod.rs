//! Measures and constructors on whole geometries, with PostGIS's semantics.

mod boundary;
mod bounding_circle;
mod edit;
pub mod geohash;
pub mod grid;
mod hull;
mod linear;
mod measure;
mod median;
pub mod ordering;
mod simplify;
pub mod summary;

pub use self::bounding_circle::Circle;
pub(crate) use self::edit::mixed_dims;
