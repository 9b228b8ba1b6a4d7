//! Changing the vertices of a geometry.

use kelir_geometry::{Body, Bounds, Geometry, Vertex, Xy, editing};

use super::*;

const LINE: Parameter = parameter("line", Kind::Geometry);
const POINT: Parameter = parameter("point", Kind::Geometry);
const SIZE_X: Parameter = float("size_x");
const SIZE_Y: Parameter = float("size_y");

/// The vertex of argument `i`, which must be a point. `None` if that is empty.
pub(super) fn optional_point(arguments: &Arguments<'_>, i: usize) -> kelir_geometry::Result<Option<Vertex>> {
    match arguments.geometry(i)?.body {
        Body::Point(point) => Ok(point),
        other => refuse(format!("argument {} must be a Point, but is a {}", i + 1, other.kind().name())),
    }
}

fn point(arguments: &Arguments<'_>, i: usize) -> kelir_geometry::Result<Vertex> {
    optional_point(arguments, i)?.map_or_else(|| refuse(format!("argument {} is an empty point", i + 1)), Ok)
}

/// The vertices of a geometry, which must be a line.
pub(super) fn line_of(geometry: &mut Geometry) -> kelir_geometry::Result<&mut Vec<Vertex>> {
    match &mut geometry.body {
        Body::Line(line) => Ok(line),
        other => refuse(format!("it needs a LineString, but got a {}", other.kind().name())),
    }
}

/// The first argument, a line, after `edit` has changed its vertices.
fn edit_line(
    arguments: &Arguments<'_>,
    edit: impl FnOnce(&mut Vec<Vertex>) -> kelir_geometry::Result<()>,
) -> Outcome {
    let mut geometry = arguments.geometry(0)?;
    edit(line_of(&mut geometry)?)?;
    ok(geometry)
}

/// The first argument, after `change` has been made to it.
fn edit(arguments: &Arguments<'_>, change: impl FnOnce(&mut Body)) -> Outcome {
    let mut geometry = arguments.geometry(0)?;
    change(&mut geometry.body);
    ok(geometry)
}

fn snap_in_plane(arguments: &Arguments<'_>, [x, y]: [f64; 2], [size_x, size_y]: [f64; 2]) -> Outcome {
    of(arguments, |geometry| {
        editing::snap_to_grid(geometry, Xy::new(x, y).into(), [size_x, size_y, 0.0, 0.0])
    })
}

fn snap_all_ordinates(arguments: &Arguments<'_>) -> Outcome {
    let geometry = arguments.geometry(0)?;
    if geometry.body.is_empty() {
        return ok(geometry);
    }
    let sizes = std::array::from_fn(|i| arguments.float(i + 2));
    ok(editing::snap_to_grid(geometry, point(arguments, 1)?, sizes))
}

fn quantize(arguments: &Arguments<'_>) -> Outcome {
    if arguments.is_null(0) {
        return Ok(Output::Null);
    }
    if arguments.is_null(1) {
        return refuse("prec_x must not be NULL".into());
    }
    let decimals = [1, 2, 3, 4].map(|i| arguments.integer(if arguments.is_null(i) { 1 } else { i }));
    of(arguments, |geometry| editing::quantize(geometry, decimals))
}

fn remove_points_outside_view(arguments: &Arguments<'_>) -> Outcome {
    if arguments.boolean(2) {
        return refuse("cartesian_hint is not supported; leave it out".into());
    }
    let corners = arguments.corners(1)?;
    let view = Bounds::new(corners.min[0], corners.min[1], corners.max[0], corners.max[1]);
    edit(arguments, |body| editing::remove_points_outside_view(body, &view))
}

pub(super) static ALL: &[Function] = &[
    Function::new(
        "ST_AddPoint",
        &[LINE, POINT, integer("position").or(-1.0)],
        Kind::Geometry,
        "Inserts a point into a line before the vertex at `position`, counting from 0, or at the end for -1.",
    )
    .row(|a| {
        edit_line(a, |line| {
            optional_point(a, 1)?.map_or(Ok(()), |new| editing::add_point(line, new, a.integer(2)))
        })
    })
    .example("ST_AddPoint('LINESTRING(0 0,4 0)'::geometry, ST_Point(2, 1), 1)"),
    Function::new(
        "ST_SetPoint",
        &[LINE, integer("position"), POINT],
        Kind::Geometry,
        "Replaces the vertex of a line at `position`, counting from 0 at its start or from -1 at its end.",
    )
    .row(|a| edit_line(a, |line| editing::set_point(line, point(a, 2)?, a.integer(1))))
    .example("ST_SetPoint('LINESTRING(0 0,4 0)'::geometry, -1, ST_Point(2, 1))"),
    Function::new(
        "ST_RemovePoint",
        &[LINE, integer("position")],
        Kind::Geometry,
        "Removes the vertex of a line at `position`, counting from 0.",
    )
    .row(|a| edit_line(a, |line| editing::remove_point(line, a.integer(1))))
    .example("ST_RemovePoint('LINESTRING(0 0,4 0,4 3)'::geometry, 1)"),
    Function::new(
        "ST_Scroll",
        &[LINE, POINT],
        Kind::Geometry,
        "Makes a closed line start at its vertex `point`.",
    )
    .row(|a| {
        let dims = a.geometry(0)?.dims;
        edit_line(a, |line| editing::scroll(line, dims, point(a, 1)?))
    })
    .example("ST_Scroll('LINESTRING(0 0,4 0,4 3,0 0)'::geometry, ST_Point(4, 0))"),
    Function::new(
        "ST_SnapToGrid",
        &[GEOM, float("size")],
        Kind::Geometry,
        "Rounds x and y to multiples of `size`, and drops repeated vertices and collapsed parts.",
    )
    .row(|a| snap_in_plane(a, [0.0; 2], [a.float(1); 2]))
    .example("ST_SnapToGrid('LINESTRING(0.2 0.1,0.4 0.3,4.3 2.8)'::geometry, 2)"),
    Function::new(
        "ST_SnapToGrid",
        &[GEOM, SIZE_X, SIZE_Y],
        Kind::Geometry,
        "Rounds x and y to multiples of their own sizes. A size of 0 leaves that ordinate as it is.",
    )
    .row(|a| snap_in_plane(a, [0.0; 2], [a.float(1), a.float(2)]))
    .example("ST_SnapToGrid('POINT(1.3 2.8)'::geometry, 0.5, 4)"),
    Function::new(
        "ST_SnapToGrid",
        &[GEOM, float("origin_x"), float("origin_y"), SIZE_X, SIZE_Y],
        Kind::Geometry,
        "Rounds x and y to a grid through the position (`origin_x`, `origin_y`).",
    )
    .row(|a| snap_in_plane(a, [a.float(1), a.float(2)], [a.float(3), a.float(4)]))
    .example("ST_SnapToGrid('POINT(1.3 2.8)'::geometry, 0.5, 0.5, 1, 1)"),
    Function::new(
        "ST_SnapToGrid",
        &[GEOM, parameter("origin", Kind::Geometry), SIZE_X, SIZE_Y, float("size_z"), float("size_m")],
        Kind::Geometry,
        "Rounds x, y, Z and M to a grid through the point `origin`.",
    )
    .row(snap_all_ordinates)
    .example("ST_SnapToGrid('POINT ZM (1.3 2.8 3.1 4.4)'::geometry, ST_Point(0, 0), 1, 1, 2, 0)"),
    Function::new(
        "ST_QuantizeCoordinates",
        &[
            parameter("g", Kind::Geometry),
            integer("prec_x"),
            integer("prec_y").or_null(),
            integer("prec_z").or_null(),
            integer("prec_m").or_null(),
        ],
        Kind::Geometry,
        "Zeroes the bits that so many decimals do not need, for better compression. The default is `prec_x`.",
    )
    .row(quantize)
    .called_on_null()
    .since_postgis(6)
    .example("ST_QuantizeCoordinates('POINT(1.23456789 123.456789)'::geometry, 2)"),
    Function::new(
        "ST_RemoveRepeatedPoints",
        &[GEOM, float("tolerance").or(0.0)],
        Kind::Geometry,
        "Drops each vertex within `tolerance` of the one before it, and the duplicates in a multipoint.",
    )
    .row(|a| of(a, |g| Geometry { dims: g.dims, body: editing::remove_repeated_points(g.body, a.float(1)) }))
    .example("ST_RemoveRepeatedPoints('LINESTRING(0 0,1 0,4 0,4 0,4 3)'::geometry, 2)"),
    Function::new(
        "ST_RemoveSmallParts",
        &[GEOM, float("min_width"), float("min_height")],
        Kind::Geometry,
        "Drops the lines and rings whose bounding box is narrower or lower than these limits.",
    )
    .row(|a| edit(a, |body| editing::remove_small_parts(body, a.float(1), a.float(2))))
    .example("ST_RemoveSmallParts('MULTILINESTRING((0 0,1 1),(0 0,4 3))'::geometry, 2, 2)"),
    Function::new(
        "ST_RemoveIrrelevantPointsForView",
        &[GEOM, parameter("bounds", Kind::BOX2D), boolean("cartesian_hint").or_bool(false)],
        Kind::Geometry,
        "Drops the vertices that make no difference to a drawing of the box. `cartesian_hint` must be false.",
    )
    .row(remove_points_outside_view)
    .example(
        "ST_RemoveIrrelevantPointsForView('LINESTRING(0 0,1 0,2 0,6 6)'::geometry, 'BOX(5 5,9 9)'::box2d)",
    ),
    Function::new(
        "ST_ForcePolygonCW",
        &[GEOM],
        Kind::Geometry,
        "Makes the shell of each polygon run clockwise, and its holes counterclockwise.",
    )
    .row(|a| edit(a, editing::force_clockwise))
    .also(&["ST_ForceRHR"])
    .example("ST_ForcePolygonCW('POLYGON((0 0,4 0,4 3,0 0))'::geometry)"),
    Function::new(
        "ST_ForcePolygonCCW",
        &[GEOM],
        Kind::Geometry,
        "Makes the shells of a polygon or multipolygon run counterclockwise, and its holes clockwise.",
    )
    .row(|a| edit(a, editing::force_counterclockwise))
    .since_postgis(6)
    .example("ST_ForcePolygonCCW('POLYGON((0 0,4 3,4 0,0 0))'::geometry)"),
];
