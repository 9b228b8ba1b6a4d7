//! Regular grids of squares and hexagons, and the tiles of a web map.

use std::ops::RangeInclusive;

use crate::{Body, Bounds, Geometry, GeometryError, Result, Vertex, Xy};

/// The most cells that one grid may have.
pub const MAX_CELLS: usize = 4_000_000;

const MAX_ZOOM: i32 = 31;

/// The height of a hexagon whose edges have length 1. It is one step above the `f64` nearest to √3, as in
/// PostGIS. That decides whether a row that only touches the bounds is in the grid.
const HEXAGON_HEIGHT: f64 = 1.732_050_807_568_877_4;

/// The distance between the centres of two columns of such hexagons.
const HEXAGON_SPACING: f64 = 1.5;

/// From the centre, with x in edge lengths and y in heights.
const HEXAGON_RING: [(f64, f64); 7] =
    [(-1.0, 0.0), (-0.5, -0.5), (0.5, -0.5), (1.0, 0.0), (0.5, 0.5), (-0.5, 0.5), (-1.0, 0.0)];

/// The shape of a grid's cells. The cell (`i`, `j`) is in column `i` and row `j`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Grid {
    /// The cell (0, 0) has its lower left corner at the origin.
    Square,
    /// The cell (0, 0) has its centre at the origin and a flat top. Odd columns lie half a cell higher.
    Hexagon,
}

impl Grid {
    /// The polygon of one cell, whose edges have the length `size`.
    pub fn cell(self, size: f64, i: i32, j: i32, origin: Xy) -> Geometry {
        let column = f64::from(i);
        let row = f64::from(j);
        match self {
            Grid::Square => Geometry::rectangle(&Bounds::new(
                origin.x + size * column,
                origin.y + size * row,
                origin.x + size * (column + 1.0),
                origin.y + size * (row + 1.0),
            )),
            Grid::Hexagon => {
                let row = if i % 2 == 0 { row } else { row + 0.5 };
                let vertex = |(dx, dy): (f64, f64)| {
                    let x = origin.x + size * (HEXAGON_SPACING * column + dx);
                    let y = origin.y + size * HEXAGON_HEIGHT * (row + dy);
                    Vertex::from(Xy::new(x, y))
                };
                Geometry::flat(Body::Polygon(vec![HEXAGON_RING.map(vertex).to_vec()]))
            }
        }
    }

    /// The (`i`, `j`) of the cells that cover `bounds`, column by column, with the origin at (0, 0). There are
    /// none for empty bounds, or for a size of zero or less.
    ///
    /// As in PostGIS, the bounds are first rounded outwards to `f32`.
    pub fn covering(self, size: f64, bounds: &Bounds) -> Result<Vec<(i32, i32)>> {
        if bounds.is_empty() || size <= 0.0 {
            return Ok(Vec::new());
        }
        if !size.is_finite() {
            return Err(GeometryError::Argument(format!("the size must be finite, but is {size}")));
        }
        let Bounds { min, max } = bounds.float_box();
        let (columns, even_rows, odd_rows) = match self {
            Grid::Square => {
                let rows = indexes(min.y / size, max.y / size)?;
                (indexes(min.x / size, max.x / size)?, rows.clone(), rows)
            }
            Grid::Hexagon => {
                let low = min.y / (size * HEXAGON_HEIGHT);
                let high = max.y / (size * HEXAGON_HEIGHT);
                (hexagon_columns(size, min.x, max.x)?, indexes(low + 0.5, high + 0.5)?, indexes(low, high)?)
            }
        };
        let count = length(&columns) * length(&even_rows).midpoint(length(&odd_rows));
        if count > MAX_CELLS as f64 {
            return Err(GeometryError::Argument(format!(
                "the grid has about {count:.0} cells, and the limit is {MAX_CELLS}: use a larger size"
            )));
        }
        let mut cells = Vec::new();
        for i in columns {
            let rows = if i % 2 == 0 { &even_rows } else { &odd_rows };
            cells.extend(rows.clone().map(|j| (i, j)));
        }
        Ok(cells)
    }
}

/// Neighbouring columns overlap, since a hexagon reaches `size` to either side of its centre.
fn hexagon_columns(size: f64, min_x: f64, max_x: f64) -> Result<RangeInclusive<i32>> {
    let spacing = HEXAGON_SPACING * size;
    let mut first = (min_x / spacing).floor();
    if min_x - first * spacing > size {
        first += 1.0;
    }
    let mut last = (max_x / spacing).ceil();
    if last * spacing - max_x > size {
        last -= 1.0;
    }
    indexes(first, last)
}

/// The range between two positions, each rounded down.
fn indexes(low: f64, high: f64) -> Result<RangeInclusive<i32>> {
    let integers = f64::from(i32::MIN)..=f64::from(i32::MAX);
    if !integers.contains(&low) || !integers.contains(&high) {
        return Err(GeometryError::Argument(
            "the cells' numbers do not fit an integer: use a larger size".into(),
        ));
    }
    Ok(low.floor() as i32..=high.floor() as i32)
}

fn length(range: &RangeInclusive<i32>) -> f64 {
    f64::from(*range.end()) - f64::from(*range.start()) + 1.0
}

/// The box of a tile, where `world` is cut into 2^`zoom` columns and rows, counted from its upper left corner.
///
/// `margin` widens each side by that share of a tile, but not beyond `world`.
pub fn tile_bounds(zoom: i32, x: i32, y: i32, world: &Bounds, margin: f64) -> Result<Bounds> {
    let refuse = |cause: String| Err(GeometryError::Argument(cause));
    if world.is_empty() || world.width() <= 0.0 || world.height() <= 0.0 {
        return refuse("the bounds must have a width and a height".into());
    }
    if margin.is_nan() || margin < -0.5 {
        return refuse(format!("the margin must be at least -0.5, but is {margin}"));
    }
    if !(0..=MAX_ZOOM).contains(&zoom) {
        return refuse(format!("the zoom must be from 0 to {MAX_ZOOM}, but is {zoom}"));
    }
    let tiles = f64::from(1_u32 << zoom);
    let column = f64::from(x);
    let row = f64::from(y);
    if column.min(row) < 0.0 || column.max(row) >= tiles {
        return refuse(format!(
            "at zoom {zoom}, x and y must be from 0 to {}, but are {x} and {y}",
            tiles - 1.0
        ));
    }
    let width = world.width() / tiles;
    let height = world.height() / tiles;
    let mut tile = Bounds::new(
        world.min.x.max(world.min.x + width * (column - margin)),
        world.min.y.max(world.max.y - height * (row + 1.0 + margin)),
        world.max.x.min(world.min.x + width * (column + 1.0 + margin)),
        world.max.y.min(world.max.y - height * (row - margin)),
    );
    // A map wraps around in x, so a tile that is wider than the world shows all of it.
    if 1.0 + 2.0 * margin > tiles {
        tile.min.x = world.min.x;
        tile.max.x = world.max.x;
    }
    Ok(tile)
}
