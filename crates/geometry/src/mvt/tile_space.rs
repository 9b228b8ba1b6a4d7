//! Converting geometry to the integer coordinates of a tile, as `ST_AsMVTGeom` does.

use super::{check_area, lines, polygons, refuse};
use crate::{Body, Bounds, Dims, Geometry, Kind, Result, Vertex};

/// The coordinates of one tile. They start at its top left corner, and y points down.
#[derive(Debug, Clone, Copy)]
pub struct TileSpace {
    /// The area of the tile, in the CRS of the geometry.
    pub bounds: Bounds,
    /// The number of cells along each side.
    pub extent: u32,
    /// How many cells beyond the tile geometry is clipped. With `None` it is not clipped.
    pub buffer: Option<u32>,
}

impl TileSpace {
    /// Scales, rounds and clips `geometry`. `None` if nothing is left of it.
    ///
    /// A collection keeps only its parts of the highest dimension. Polygons become valid and lose Z and M.
    /// Lines and points lose M if they are clipped.
    pub fn convert(&self, geometry: Geometry) -> Result<Option<Geometry>> {
        check_area(&self.bounds)?;
        if self.extent == 0 {
            return refuse("the extent must be greater than 0");
        }
        if geometry.body.is_empty() || self.is_too_small(&geometry.body) {
            return Ok(None);
        }
        let Geometry { mut dims, body } = self.scaled(geometry);
        if body.paths().into_iter().flatten().any(|vertex| !(vertex.x + vertex.y).is_finite()) {
            return refuse("the coordinates must be finite");
        }
        let window = self.buffer.map(|buffer| {
            let min = -f64::from(buffer);
            let max = f64::from(self.extent) + f64::from(buffer);
            Bounds::new(min, min, max, max)
        });
        if window.is_some_and(|window| !window.covers(&body.bounds())) {
            dims.m = false;
        }
        let dimension = body.dimension();
        let mut primitives = body.primitives();
        primitives.retain(|part| part.dimension() == dimension && !part.is_empty());
        let mut parts = match dimension {
            0 => points(&primitives, window),
            1 => lines::clipped(&primitives, window),
            _ => {
                dims = Dims::default();
                polygons::clipped(&primitives, window)?
            }
        };
        let body = match parts.len() {
            0 => return Ok(None),
            1 => parts.remove(0),
            _ => Body::Multi(parts[0].kind().multi(), parts),
        };
        Ok(Some(Geometry { dims, body }))
    }

    /// Whether it is a line or a polygon of less than half a cell.
    fn is_too_small(&self, body: &Body) -> bool {
        if body.dimension() == 0 || body.kind() == Kind::GeometryCollection {
            return false;
        }
        let own = body.bounds().float_box();
        let half_cells = 2.0 * f64::from(self.extent);
        own.width() < self.bounds.width() / half_cells && own.height() < self.bounds.height() / half_cells
    }

    fn scaled(&self, geometry: Geometry) -> Geometry {
        let x_scale = f64::from(self.extent) / self.bounds.width();
        let y_scale = f64::from(self.extent) / self.bounds.height();
        let left = self.bounds.min.x * x_scale;
        let top = self.bounds.max.y * y_scale;
        geometry.map_vertices(|vertex| {
            lines::rounded(Vertex { x: vertex.x * x_scale - left, y: top - vertex.y * y_scale, ..vertex })
        })
    }
}

/// The distinct points, sorted. As in PostGIS, those on the edge of `window` are kept only if none is outside.
fn points(parts: &[&Body], window: Option<Bounds>) -> Vec<Body> {
    let mut points: Vec<Vertex> = parts.iter().flat_map(|part| part.paths().concat()).collect();
    points.sort_by(|a, b| a.xy().order(&b.xy()));
    points.dedup();
    if let Some(window) = window
        && !points.iter().all(|point| window.holds(point.xy()))
    {
        let interior = window.expanded(-1.0, -1.0);
        points.retain(|point| interior.holds(point.xy()));
    }
    points.into_iter().map(|point| Body::Point(Some(point))).collect()
}
