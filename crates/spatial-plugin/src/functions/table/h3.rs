//! H3 cells, under the names of PostgreSQL's `h3` and `h3_postgis` extensions.
//!
//! An `h3index` is held as its hexadecimal text, which sorts as the number does. Every cell's text has a
//! letter, so a cast to `bigint` fails instead of reading it as decimal.

use kelir_core::arrow::array::{ArrayRef, AsArray};
use kelir_geometry::Result;
use kelir_geometry::h3::{self, CellIndex, Resolution};

use super::*;
use crate::functions::{CrsRule, OnGeography};

const CELL: Parameter = text("cell");
const CELLS: Parameter = parameter("cells", Kind::Array(&Kind::Text));
const ORIGIN: Parameter = text("origin");
const DESTINATION: Parameter = text("destination");
const RESOLUTION: Parameter = integer("resolution");
const K: Parameter = integer("k").or(1.0);
const UNIT: Parameter = text("unit").or_text("km");
const CELL_SET: Kind = Kind::Set(&Kind::Text);

impl From<CellIndex> for Output {
    fn from(cell: CellIndex) -> Self {
        Output::Text(cell.to_string())
    }
}

fn cell(arguments: &Arguments<'_>, i: usize) -> Result<CellIndex> {
    h3::parse_cell(arguments.text(i))
}

/// The cells of a column that are not NULL.
fn cells(column: &ArrayRef) -> Result<Vec<CellIndex>> {
    column.as_string::<i32>().iter().flatten().map(h3::parse_cell).collect()
}

fn resolution(arguments: &Arguments<'_>, i: usize) -> Result<Resolution> {
    h3::resolution(arguments.integer(i))
}

/// The number of a cell's resolution.
fn level(cell: CellIndex) -> i32 {
    u8::from(cell.resolution()).into()
}

/// The resolution that is `step` finer than that of the first argument.
fn next_resolution(arguments: &Arguments<'_>, step: i32) -> Result<Resolution> {
    h3::resolution(level(cell(arguments, 0)?) + step)
}

fn set(cells: impl IntoIterator<Item = CellIndex>) -> Outcome {
    ok(Output::list(cells))
}

fn centre(arguments: &Arguments<'_>) -> Outcome {
    ok(h3::centre(cell(arguments, 0)?))
}

fn uncompact_one_finer(arguments: &Arguments<'_>) -> Outcome {
    let cells = cells(&arguments.items(0))?;
    let finest = cells.iter().copied().map(level).max().unwrap_or(0);
    // There is nothing finer than resolution 15.
    set(h3::descendants(&cells, h3::resolution(finest + 1).unwrap_or(Resolution::Fifteen))?)
}

fn disk(arguments: &Arguments<'_>) -> Result<Vec<(CellIndex, u32)>> {
    h3::disk(cell(arguments, 0)?, arguments.integer(1))
}

fn disk_distances(arguments: &Arguments<'_>) -> Outcome {
    let record =
        |(cell, steps): (CellIndex, u32)| Output::Record(vec![cell.into(), Output::Integer(steps as i32)]);
    ok(Output::list(disk(arguments)?.into_iter().map(record)))
}

fn ring(arguments: &Arguments<'_>) -> Outcome {
    let k = arguments.integer(1);
    match h3::ring(cell(arguments, 0)?, k) {
        Ok(cells) => set(cells),
        Err(_) => {
            set(disk(arguments)?.into_iter().filter(|&(_, steps)| steps as i32 == k).map(|(cell, _)| cell))
        }
    }
}

fn cell_area(arguments: &Arguments<'_>) -> Outcome {
    let cell = cell(arguments, 0)?;
    match arguments.text(1) {
        "km^2" => ok(cell.area_km2()),
        "m^2" => ok(cell.area_m2()),
        "rads^2" => ok(cell.area_rads2()),
        other => refuse(format!("the unit must be km^2, m^2 or rads^2, but is {other:?}")),
    }
}

fn average(arguments: &Arguments<'_>, in_km: fn(Resolution) -> f64, in_m: fn(Resolution) -> f64) -> Outcome {
    let resolution = resolution(arguments, 0)?;
    match arguments.text(1) {
        "km" => ok(in_km(resolution)),
        "m" => ok(in_m(resolution)),
        other => refuse(format!("the unit must be km or m, but is {other:?}")),
    }
}

pub(super) static ALL: &[Function] = &[
    Function::new("h3_latlng_to_cell", &[GEOM, RESOLUTION], Kind::Text, "Returns the cell that holds a point in longitude and latitude. Also takes `geography`.")
        .row(|a| ok(h3::cell_at(&a.geometry(0)?.body, resolution(a, 1)?)?))
        .also(&["h3_lat_lng_to_cell"])
        .geography(OnGeography::Same)
        .example("h3_latlng_to_cell(ST_Point(-122.4183, 37.7767), 9)"),
    Function::new("h3_cell_to_latlng", &[CELL], Kind::Geometry, "Returns the centre of a cell with no CRS, where the extension returns PostgreSQL's `point`.")
        .row(centre)
        .also(&["h3_cell_to_lat_lng"])
        .compared(Comparison::Never)
        .example("h3_cell_to_latlng('8928308280fffff')"),
    Function::new("h3_cell_to_geometry", &[CELL], Kind::Geometry, "Returns the centre of a cell.")
        .row(centre)
        .crs(CrsRule::Fixed(4326))
        .example("h3_cell_to_geometry('8928308280fffff')"),
    Function::new("h3_cell_to_boundary_geometry", &[CELL], Kind::Geometry, "Returns the polygon of a cell, cut in two if it lies on the antimeridian.")
        .row(|a| ok(h3::boundary(cell(a, 0)?)))
        .crs(CrsRule::Fixed(4326))
        .example("h3_cell_to_boundary_geometry('8928308280fffff')"),
    Function::new("h3_cells_to_multi_polygon_geometry", &[CELLS], Kind::Geometry, "Merges an array of cells of one resolution, which must not meet the antimeridian.")
        .row(|a| ok(h3::outline(&cells(&a.items(0))?)?))
        .crs(CrsRule::Fixed(4326))
        .compared(Comparison::Vertices)
        .example("h3_cells_to_multi_polygon_geometry(ARRAY['8928308280fffff', '8928308280bffff']::h3index[])"),
    Function::new("h3_cells_to_multi_polygon_geometry", &[CELL], Kind::Geometry, "Merges all cells, which must have one resolution and not meet the antimeridian.")
        .aggregate(|rows| ok(h3::outline(&cells(&rows.columns[0])?)?))
        .unordered()
        .crs(CrsRule::Fixed(4326))
        .compared(Comparison::Vertices)
        .example("h3_cells_to_multi_polygon_geometry(cell) FROM h3_grid_disk('8928308280fffff', 1) cell"),
    Function::new("h3_cell_to_geography", &[CELL], Kind::Geography, "Returns the centre of a cell.")
        .row(centre)
        .example("h3_cell_to_geography('8928308280fffff')"),
    Function::new("h3_cell_to_boundary_geography", &[CELL], Kind::Geography, "Returns the polygon of a cell, cut in two if it lies on the antimeridian.")
        .row(|a| ok(h3::boundary(cell(a, 0)?)))
        .example("h3_cell_to_boundary_geography('8928308280fffff')"),
    Function::new("h3_cells_to_multi_polygon_geography", &[CELLS], Kind::Geography, "Merges an array of cells of one resolution, which must not meet the antimeridian.")
        .row(|a| ok(h3::outline(&cells(&a.items(0))?)?))
        .compared(Comparison::Vertices)
        .example("h3_cells_to_multi_polygon_geography(ARRAY['8928308280fffff', '8928308280bffff']::h3index[])"),
    Function::new("h3_cells_to_multi_polygon_geography", &[CELL], Kind::Geography, "Merges all cells, which must have one resolution and not meet the antimeridian.")
        .aggregate(|rows| ok(h3::outline(&cells(&rows.columns[0])?)?))
        .unordered()
        .compared(Comparison::Vertices)
        .example("h3_cells_to_multi_polygon_geography(cell) FROM h3_grid_disk('8928308280fffff', 1) cell"),
    Function::new("h3_polygon_to_cells", &[parameter("multi", Kind::Geometry), RESOLUTION], CELL_SET, "Gives the cells whose centres lie in the polygons. Also takes `geography`, but edges are always straight in longitude and latitude.")
        .row(|a| set(h3::cells_in(&a.geometry(0)?.body, resolution(a, 1)?)?))
        .geography(OnGeography::Same)
        .compared(Comparison::Example)
        .example("h3_polygon_to_cells(ST_MakeEnvelope(2, 48, 3, 49), 4)"),
    Function::new("h3_get_resolution", &[CELL], Kind::Integer, "Returns a cell's resolution, from 0 to 15.")
        .row(|a| ok(level(cell(a, 0)?)))
        .example("h3_get_resolution('8928308280fffff')"),
    Function::new("h3_get_base_cell_number", &[CELL], Kind::Integer, "Returns the number of a cell's ancestor at resolution 0, from 0 to 121.")
        .row(|a| ok(usize::from(cell(a, 0)?.base_cell())))
        .example("h3_get_base_cell_number('8928308280fffff')"),
    Function::new("h3_is_valid_cell", &[CELL], Kind::Boolean, "Tests whether an index is that of a cell.")
        .row(|a| ok(CellIndex::try_from(h3::parse_index(a.text(0))?).is_ok()))
        .example("h3_is_valid_cell('8928308280fffff')"),
    Function::new("h3_is_pentagon", &[CELL], Kind::Boolean, "Tests whether a cell is one of the 12 pentagons of its resolution.")
        .row(|a| ok(cell(a, 0)?.is_pentagon()))
        .example("h3_is_pentagon('8009fffffffffff')"),
    Function::new("h3_is_res_class_iii", &[CELL], Kind::Boolean, "Tests whether a cell's resolution is odd, and so has the rotated orientation.")
        .row(|a| ok(cell(a, 0)?.resolution().is_class3()))
        .example("h3_is_res_class_iii('8928308280fffff')"),
    Function::new("h3_cell_to_parent", &[CELL, RESOLUTION], Kind::Text, "Returns a cell's ancestor at a resolution.")
        .row(|a| ok(h3::parent(cell(a, 0)?, resolution(a, 1)?)?))
        .example("h3_cell_to_parent('8928308280fffff', 5)"),
    Function::new("h3_cell_to_parent", &[CELL], Kind::Text, "Returns a cell's parent.")
        .row(|a| ok(h3::parent(cell(a, 0)?, next_resolution(a, -1)?)?))
        .example("h3_cell_to_parent('8928308280fffff')"),
    Function::new("h3_cell_to_center_child", &[CELL, RESOLUTION], Kind::Text, "Returns the descendant at a cell's centre.")
        .row(|a| ok(h3::centre_child(cell(a, 0)?, resolution(a, 1)?)?))
        .example("h3_cell_to_center_child('8928308280fffff', 12)"),
    Function::new("h3_cell_to_center_child", &[CELL], Kind::Text, "Returns the child at a cell's centre.")
        .row(|a| ok(h3::centre_child(cell(a, 0)?, next_resolution(a, 1)?)?))
        .example("h3_cell_to_center_child('8928308280fffff')"),
    Function::new("h3_cell_to_children", &[CELL, RESOLUTION], CELL_SET, "Gives a cell's descendants at a resolution.")
        .row(|a| set(h3::descendants(&[cell(a, 0)?], resolution(a, 1)?)?))
        .example("h3_cell_to_children('8928308280fffff', 11)"),
    Function::new("h3_cell_to_children", &[CELL], CELL_SET, "Gives a cell's children.")
        .row(|a| set(h3::descendants(&[cell(a, 0)?], next_resolution(a, 1)?)?))
        .example("h3_cell_to_children('8928308280fffff')"),
    Function::new("h3_compact_cells", &[CELLS], CELL_SET, "Replaces each complete set of siblings by their parent. The cells must be distinct and of one resolution.")
        .row(|a| set(h3::compact(cells(&a.items(0))?)?))
        .example("h3_compact_cells(array_agg(cell)) FROM h3_cell_to_children('8928308280fffff') cell"),
    Function::new("h3_uncompact_cells", &[CELLS, RESOLUTION], CELL_SET, "Gives the descendants of all cells at a resolution.")
        .row(|a| set(h3::descendants(&cells(&a.items(0))?, resolution(a, 1)?)?))
        .example("h3_uncompact_cells(ARRAY['8928308280fffff']::h3index[], 10)"),
    Function::new("h3_uncompact_cells", &[CELLS], CELL_SET, "Gives the descendants of all cells, one resolution finer than the finest of them.")
        .row(uncompact_one_finer)
        .example("h3_uncompact_cells(ARRAY['8928308280fffff']::h3index[])"),
    Function::new("h3_grid_disk", &[ORIGIN, K], CELL_SET, "Gives the cells at most `k` steps from `origin`.")
        .row(|a| set(disk(a)?.into_iter().map(|(cell, _)| cell)))
        .example("h3_grid_disk('8928308280fffff', 2)"),
    Function::new("h3_grid_disk_distances", &[ORIGIN, K], Kind::Set(&Kind::Record(&[("index", Kind::Text), ("distance", Kind::Integer)])), "Gives the cells at most `k` steps from `origin`, each with its number of steps.")
        .row(disk_distances)
        .example("h3_grid_disk_distances('8928308280fffff', 2)"),
    Function::new("h3_grid_ring", &[ORIGIN, K], CELL_SET, "Gives the cells exactly `k` steps from `origin`.")
        .row(ring)
        .example("h3_grid_ring('8928308280fffff', 2)"),
    Function::new("h3_grid_ring_unsafe", &[ORIGIN, K], CELL_SET, "Gives the cells exactly `k` steps from `origin`, in order around it. Fails near a pentagon.")
        .row(|a| set(h3::ring(cell(a, 0)?, a.integer(1))?))
        .example("h3_grid_ring_unsafe('8928308280fffff', 2)"),
    Function::new("h3_grid_distance", &[ORIGIN, DESTINATION], Kind::BigInt, "Counts the steps between two cells. Fails if they are far apart, or on opposite sides of a pentagon.")
        .row(|a| ok(i64::from(h3::distance(cell(a, 0)?, cell(a, 1)?)?)))
        .example("h3_grid_distance('8928308280fffff', '8928308280bffff')"),
    Function::new("h3_grid_path_cells", &[ORIGIN, DESTINATION], CELL_SET, "Gives a shortest chain of neighbours, with both ends. Fails where `h3_grid_distance` does.")
        .row(|a| set(h3::path(cell(a, 0)?, cell(a, 1)?)?))
        .example("h3_grid_path_cells('8928308280fffff', '8928308280bffff')"),
    Function::new("h3_are_neighbor_cells", &[ORIGIN, DESTINATION], Kind::Boolean, "Tests whether two cells of one resolution share an edge.")
        .row(|a| ok(h3::are_neighbours(cell(a, 0)?, cell(a, 1)?)?))
        .example("h3_are_neighbor_cells('8928308280fffff', '8928308280bffff')"),
    Function::new("h3_cell_area", &[CELL, text("unit").or_text("km^2")], Kind::Float, "Measures a cell's area on the sphere, in `km^2`, `m^2` or `rads^2`.")
        .row(cell_area)
        .example("h3_cell_area('8928308280fffff', 'm^2')"),
    Function::new("h3_get_hexagon_area_avg", &[RESOLUTION, UNIT], Kind::Float, "Returns the average area of a hexagon, in square `km` or `m`.")
        .row(|a| average(a, Resolution::area_km2, Resolution::area_m2))
        .example("h3_get_hexagon_area_avg(9)"),
    Function::new("h3_get_hexagon_edge_length_avg", &[RESOLUTION, UNIT], Kind::Float, "Returns the average length of a hexagon's edge, in `km` or `m`.")
        .row(|a| average(a, Resolution::edge_length_km, Resolution::edge_length_m))
        .example("h3_get_hexagon_edge_length_avg(9, 'm')"),
    Function::new("h3_get_num_cells", &[RESOLUTION], Kind::BigInt, "Counts the cells of a resolution.")
        .row(|a| ok(resolution(a, 0)?.cell_count() as i64))
        .example("h3_get_num_cells(2)"),
    Function::new("h3_get_pentagons", &[RESOLUTION], CELL_SET, "Gives the 12 pentagons of a resolution.")
        .row(|a| set(resolution(a, 0)?.pentagons()))
        .example("h3_get_pentagons(2)"),
    Function::new("h3index_to_bigint", &[CELL], Kind::BigInt, "Returns an index as a number. It stands for the cast `::bigint`, which fails on a cell.")
        .row(|a| ok(h3::parse_index(a.text(0))? as i64))
        .example("h3index_to_bigint('8928308280fffff')"),
    Function::new("bigint_to_h3index", &[parameter("number", Kind::BigInt)], Kind::Text, "Returns the index with this number, as the cast `::h3index` does.")
        .row(|a| ok(format!("{:x}", a.bigint(0))))
        .example("bigint_to_h3index(617700169958293503)"),
    Function::new("h3index(text)", &[CELL], Kind::Text, "Checks the text, and writes it in lower case.")
        .row(|a| ok(format!("{:x}", h3::parse_index(a.text(0))?))),
];
