//! Measures and constructors on whole geometries, with PostGIS's semantics.

mod edit;
pub mod geohash;
pub mod grid;
mod hull;
mod linear;
mod measure;
mod simplify;

pub(crate) use self::edit::mixed_dims;
