//! H3, a grid of hexagons on the globe at 16 resolutions, with 12 pentagons at each.
//!
//! The `h3o` crate knows the grid. This module checks arguments, limits the size of results, and converts
//! between cells and geometry in longitude and latitude.

mod fill;
mod outline;

use std::fmt::Display;

use h3o::LatLng;
pub use h3o::{CellIndex, Resolution};

pub use self::fill::cells_in;
pub use self::outline::{boundary, outline};
use crate::{Body, Geometry, GeometryError, Result, Xy};

/// The most cells that one call may give.
pub const MAX_CELLS: u64 = 10_000_000;

fn invalid(cause: impl Display) -> GeometryError {
    GeometryError::Argument(cause.to_string())
}

fn check_count(cells: u64) -> Result<()> {
    if cells > MAX_CELLS {
        return Err(invalid(format!("it needs more than {MAX_CELLS} cells, which is the limit")));
    }
    Ok(())
}

fn position(point: LatLng) -> Xy {
    Xy::new(point.lng(), point.lat())
}

/// Reads the hexadecimal text of an index, which need not be that of a cell.
pub fn parse_index(text: &str) -> Result<u64> {
    let digits = text.trim().trim_start_matches("0x");
    u64::from_str_radix(digits, 16)
        .map_err(|_| invalid(format!("{text:?} is not an h3index, which has up to 16 hexadecimal digits")))
}

/// Reads the hexadecimal text of a cell.
pub fn parse_cell(text: &str) -> Result<CellIndex> {
    CellIndex::try_from(parse_index(text)?).map_err(|_| invalid(format!("{text:?} is not a valid H3 cell")))
}

/// The resolution with this number.
pub fn resolution(number: i32) -> Result<Resolution> {
    Resolution::try_from(number)
        .map_err(|_| invalid(format!("the resolution must be from 0 to 15, but is {number}")))
}

/// The cell that holds a point, or `None` if the point is empty.
pub fn cell_at(point: &Body, resolution: Resolution) -> Result<Option<CellIndex>> {
    match point {
        Body::Point(Some(point)) => {
            Ok(Some(LatLng::new(point.y, point.x).map_err(invalid)?.to_cell(resolution)))
        }
        Body::Point(None) => Ok(None),
        other => Err(invalid(format!("it takes a Point, not a {}", other.kind().name()))),
    }
}

/// The centre of a cell.
pub fn centre(cell: CellIndex) -> Geometry {
    let Xy { x, y } = position(cell.into());
    Geometry::point(x, y)
}

/// The ancestor of a cell, which is the cell itself at its own resolution.
pub fn parent(cell: CellIndex, resolution: Resolution) -> Result<CellIndex> {
    cell.parent(resolution).ok_or_else(|| invalid(format!("{cell} is coarser than resolution {resolution}")))
}

/// The descendant at the centre of a cell.
pub fn centre_child(cell: CellIndex, resolution: Resolution) -> Result<CellIndex> {
    cell.center_child(resolution)
        .ok_or_else(|| invalid(format!("{cell} is finer than resolution {resolution}")))
}

/// All descendants of `cells` at one resolution.
pub fn descendants(cells: &[CellIndex], resolution: Resolution) -> Result<Vec<CellIndex>> {
    let mut count = 0;
    for &cell in cells {
        centre_child(cell, resolution)?;
        count += cell.children_count(resolution);
        check_count(count)?;
    }
    Ok(cells.iter().flat_map(|cell| cell.children(resolution)).collect())
}

/// Replaces each complete set of siblings by their parent. The cells must be distinct and of one resolution.
pub fn compact(mut cells: Vec<CellIndex>) -> Result<Vec<CellIndex>> {
    CellIndex::compact(&mut cells).map_err(invalid)?;
    Ok(cells)
}

fn steps(k: i32) -> Result<u32> {
    u32::try_from(k).map_err(|_| invalid(format!("k must be zero or more, but is {k}")))
}

/// The cells at most `k` steps from `origin`, each with its number of steps.
pub fn disk(origin: CellIndex, k: i32) -> Result<Vec<(CellIndex, u32)>> {
    let k = steps(k)?;
    let radius = u64::from(k);
    check_count(3 * radius * (radius + 1) + 1)?;
    Ok(origin.grid_disk_distances(k))
}

/// The cells exactly `k` steps from `origin`, in order around it. Fails if a pentagon distorts the ring.
pub fn ring(origin: CellIndex, k: i32) -> Result<Vec<CellIndex>> {
    let k = steps(k)?;
    check_count(6 * u64::from(k))?;
    let cells: Option<Vec<_>> = origin.grid_ring_fast(k).collect();
    cells.ok_or_else(|| invalid("a pentagon distorts the ring: use h3_grid_ring"))
}

/// The number of steps between two cells. Fails if they are far apart, or on opposite sides of a pentagon.
pub fn distance(origin: CellIndex, destination: CellIndex) -> Result<u32> {
    Ok(origin.grid_distance(destination).map_err(invalid)?.unsigned_abs())
}

/// A shortest chain of neighbours, with both ends. Fails where [`distance`] does.
pub fn path(origin: CellIndex, destination: CellIndex) -> Result<Vec<CellIndex>> {
    check_count(u64::from(distance(origin, destination)?) + 1)?;
    origin.grid_path_cells(destination).map_err(invalid)?.map(|cell| cell.map_err(invalid)).collect()
}

/// Whether two cells share an edge. Fails if their resolutions differ.
pub fn are_neighbours(a: CellIndex, b: CellIndex) -> Result<bool> {
    a.is_neighbor_with(b).map_err(invalid)
}
