//! Grids of squares and hexagons, and the tiles of a web map.

use kelir_geometry::ops::grid::{Grid, tile_bounds};
use kelir_geometry::{Body, Geometry, Xy};

use super::*;

/// The diagonal of the square that EPSG:3857 maps the world to.
const WEB_MERCATOR: &str =
    "SRID=3857;LINESTRING(-20037508.342789244 -20037508.342789244,20037508.342789244 20037508.342789244)";

const BOUNDS: Parameter = parameter("bounds", Kind::Geometry);
const ORIGIN: Parameter = parameter("origin", Kind::Geometry).or_text("POINT(0 0)");
const GRID: &[Parameter] = &[float("size"), BOUNDS];
const CELL: &[Parameter] = &[float("size"), integer("cell_i"), integer("cell_j"), ORIGIN];
const CELLS: Kind =
    Kind::Set(&Kind::Record(&[("geom", Kind::Geometry), ("i", Kind::Integer), ("j", Kind::Integer)]));

fn cells(grid: Grid, arguments: &Arguments<'_>) -> Outcome {
    let size = arguments.float(0);
    let record = |(i, j): (i32, i32)| {
        // WKB takes half the memory of a `Geometry`.
        let polygon = grid.cell(size, i, j, Xy::default()).to_wkb();
        Output::Record(vec![polygon.into(), i.into(), j.into()])
    };
    let covering = grid.covering(size, &arguments.geometry(1)?.body.bounds())?;
    ok(Output::list(covering.into_iter().map(record)))
}

fn cell(grid: Grid, arguments: &Arguments<'_>) -> Outcome {
    let Body::Point(Some(origin)) = arguments.geometry(3)?.body else {
        return refuse("the origin must be a point that is not empty".into());
    };
    ok(grid.cell(arguments.float(0), arguments.integer(1), arguments.integer(2), origin.xy()))
}

fn tile(a: &Arguments<'_>) -> Outcome {
    let world = a.geometry(3)?.body.bounds();
    ok(Geometry::rectangle(&tile_bounds(a.integer(0), a.integer(1), a.integer(2), &world, a.float(4))?))
}

pub(super) static ALL: &[Function] = &[
    Function::new("ST_SquareGrid", GRID, CELLS, "Gives the squares that cover the box of `bounds`, with their column and row, in a grid that starts at (0, 0). At most 4 million.")
        .row(|a| cells(Grid::Square, a))
        .example("ST_SquareGrid(2.5, ST_MakeEnvelope(-1, 0, 3, 2))"),
    Function::new("ST_HexagonGrid", GRID, CELLS, "Gives the hexagons that cover the box of `bounds`, with their column and row. `size` is the length of an edge. At most 4 million.")
        .row(|a| cells(Grid::Hexagon, a))
        .example("ST_HexagonGrid(2.5, ST_MakeEnvelope(-1, 0, 3, 2))"),
    Function::new("ST_Square", CELL, Kind::Geometry, "Makes one cell of a square grid that starts at `origin`.")
        .row(|a| cell(Grid::Square, a))
        .example("ST_Square(2, 1, -1, ST_Point(10, 10))"),
    Function::new("ST_Hexagon", CELL, Kind::Geometry, "Makes one cell of a hexagonal grid whose cell (0, 0) has its centre at `origin`.")
        .row(|a| cell(Grid::Hexagon, a))
        .example("ST_Hexagon(2, 1, -1, ST_Point(10, 10))"),
    Function::new("ST_TileEnvelope", &[integer("zoom"), integer("x"), integer("y"), BOUNDS.or_text(WEB_MERCATOR), float("margin").or(0.0)], Kind::Geometry, "Makes the rectangle of an XYZ map tile, in the CRS of `bounds`. `margin` widens each side by that share of a tile.")
        .row(tile)
        .example("ST_TileEnvelope(3, 1, 1, ST_MakeEnvelope(-180, -90, 180, 90, 4326))"),
];
