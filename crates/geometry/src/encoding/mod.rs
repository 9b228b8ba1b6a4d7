//! Geometry as bytes and as text.

mod geo_types;
pub mod geojson;
mod number;
mod trial;
pub mod wkb;
pub mod wkt;

pub use number::Precision;
