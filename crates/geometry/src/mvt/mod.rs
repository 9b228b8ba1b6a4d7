//! Mapbox Vector Tiles: the area of a tile, geometry in its coordinates, and its bytes.
//!
//! ```
//! use kelir_geometry::Geometry;
//! use kelir_geometry::mvt::{LayerWriter, TileSpace, Value, WEB_MERCATOR, tile_bounds};
//!
//! let bounds = tile_bounds(&WEB_MERCATOR, 1, 1, 0, 0.0)?;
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
use crate::{Bounds, GeometryError, Result};

const HALF_EQUATOR: f64 = 20_037_508.342_789_244;

/// The square that the tiles of a web map divide, in EPSG:3857.
pub const WEB_MERCATOR: Bounds = Bounds::new(-HALF_EQUATOR, -HALF_EQUATOR, HALF_EQUATOR, HALF_EQUATOR);

/// The area of a tile of `world`. Rows count from the top. `margin` is the share of a tile that is added on each
/// side, as far as `world` reaches.
pub fn tile_bounds(world: &Bounds, zoom: i32, column: i32, row: i32, margin: f64) -> Result<Bounds> {
    check_area(world)?;
    if !(0..32).contains(&zoom) {
        return refuse(format!("the zoom must be from 0 to 31, but is {zoom}"));
    }
    if margin < -0.5 {
        return refuse(format!("the margin must be at least -0.5, but is {margin}"));
    }
    let tiles = f64::from(1u32 << zoom);
    let x = f64::from(column);
    let y = f64::from(row);
    if !(0.0..tiles).contains(&x) || !(0.0..tiles).contains(&y) {
        return refuse(format!("there is no tile ({column}, {row}) at zoom {zoom}"));
    }
    let width = world.width() / tiles;
    let height = world.height() / tiles;
    let mut bounds = Bounds::new(
        (world.min.x + width * (x - margin)).max(world.min.x),
        (world.max.y - height * (y + 1.0 + margin)).max(world.min.y),
        (world.min.x + width * (x + 1.0 + margin)).min(world.max.x),
        (world.max.y - height * (y - margin)).min(world.max.y),
    );
    // A tile that is wider than the world wraps around it.
    if 1.0 + 2.0 * margin > tiles {
        bounds.min.x = world.min.x;
        bounds.max.x = world.max.x;
    }
    Ok(bounds)
}

fn check_area(bounds: &Bounds) -> Result<()> {
    if bounds.width() > 0.0 && bounds.height() > 0.0 {
        return Ok(());
    }
    refuse("the bounds must have a width and a height".into())
}

fn refuse<T>(cause: String) -> Result<T> {
    Err(GeometryError::Argument(cause))
}
