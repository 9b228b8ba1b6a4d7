//! Geometry as bytes and as text.

mod arc;
pub mod boxes;
mod coordinates;
pub mod curves;
mod dry_run;
mod geo_types;
pub(crate) mod geoarrow;
pub mod geojson;
pub mod gml;
pub mod kml;
pub mod lat_lon;
mod number;
pub mod polyline;
pub mod svg;
pub mod twkb;
pub mod wkb;
pub mod wkt;
pub mod x3d;
mod xml;

pub use number::Precision;
