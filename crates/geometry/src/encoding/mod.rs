//! Geometry as bytes and as text.

mod arc;
pub mod boxes;
pub mod curves;
mod dry_run;
mod geo_types;
pub(crate) mod geoarrow;
pub mod geojson;
mod number;
pub mod wkb;
pub mod wkt;

pub use number::Precision;
