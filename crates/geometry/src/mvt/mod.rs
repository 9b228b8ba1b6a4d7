//! Mapbox Vector Tiles: geometry in the coordinates of a tile, and the bytes of a layer.
//!
//! ```
//! use kelir_geometry::Geometry;
//! use kelir_geometry::mvt::{LayerWriter, TileSpace, Value, WEB_MERCATOR};
//! use kelir_geometry::ops::grid::tile_bounds;
//!
//! let bounds = tile_bounds(1, 1, 0, &WEB_MERCATOR, 0.0)?;
//! let space = TileSpace { bounds, extent: 4096, buffer: Some(256) };
//! let mut layer = LayerWriter::new("cities", space.extent);
//! let name = layer.add_key("name");
//! if let Some(geometry) = space.convert(Geometry::point(1_289_000.0, 6_130_000.0))? {
//!     layer.add_property(name, Value::Text("Munich"));
//!     layer.add_feature(None, &geometry.body)?;
//! }
//! assert!(!layer.finish().is_empty());
//! # Ok::<(), kelir_geometry::GeometryError>(())
//! ```

mod commands;
mod layer;
mod lines;
mod polygons;
mod tile_space;

pub use self::layer::{LayerWriter, Value};
pub use self::tile_space::TileSpace;
use crate::error::refuse;
use crate::{Bounds, Result};

const HALF_EQUATOR: f64 = 20_037_508.342_789_244;

/// The square that the tiles of a web map divide, in EPSG:3857.
pub const WEB_MERCATOR: Bounds = Bounds::new(-HALF_EQUATOR, -HALF_EQUATOR, HALF_EQUATOR, HALF_EQUATOR);

fn check_area(bounds: &Bounds) -> Result<()> {
    if bounds.width() > 0.0 && bounds.height() > 0.0 {
        return Ok(());
    }
    refuse("the bounds must have a width and a height")
}
