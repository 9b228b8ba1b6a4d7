//! Moving, scaling and rotating, in space and about other points than the origin.

use kelir_geometry::{Body, Vertex};

use super::editors::optional_point;
use super::*;

const RADIANS: Parameter = float("radians");
const FACTOR: Parameter = parameter("factor", Kind::Geometry);
const ORIGIN: Parameter = parameter("origin", Kind::Geometry);
const X_FACTOR: Parameter = float("x_factor");
const Y_FACTOR: Parameter = float("y_factor");

/// The rows of a linear map of x, y and z.
type Matrix = [[f64; 3]; 3];

fn scaling(x: f64, y: f64, z: f64) -> Matrix {
    [[x, 0.0, 0.0], [0.0, y, 0.0], [0.0, 0.0, z]]
}

/// The rotation that turns the axis `from` towards the axis `to`.
fn rotation(from: usize, to: usize, radians: f64) -> Matrix {
    let (sin, cos) = radians.sin_cos();
    let mut matrix = scaling(1.0, 1.0, 1.0);
    matrix[from][from] = cos;
    matrix[from][to] = -sin;
    matrix[to][from] = sin;
    matrix[to][to] = cos;
    matrix
}

/// Multiplies each vertex of the first argument by `matrix`, and adds `offset`. It gains no Z by that.
fn affine(arguments: &Arguments<'_>, matrix: Matrix, offset: [f64; 3]) -> Outcome {
    of(arguments, |geometry| {
        geometry.map_vertices(|v| {
            let row = |i: usize| matrix[i][0] * v.x + matrix[i][1] * v.y + matrix[i][2] * v.z + offset[i];
            Vertex { x: row(0), y: row(1), z: row(2), m: v.m }
        })
    })
}

fn floats(arguments: &Arguments<'_>, first: usize) -> [f64; 3] {
    std::array::from_fn(|i| arguments.float(first + i))
}

fn rotate_about_point(arguments: &Arguments<'_>) -> Outcome {
    let Some(Vertex { x, y, .. }) = optional_point(arguments, 2)? else {
        return Ok(Output::Null);
    };
    let radians = arguments.float(1);
    let (sin, cos) = radians.sin_cos();
    affine(arguments, rotation(0, 1, radians), [x - cos * x + sin * y, y - sin * x - cos * y, 0.0])
}

/// Scales by the ordinates that the second argument has. As in PostGIS, the origin's M is ignored.
fn scale_by_point(arguments: &Arguments<'_>, origin: Vertex) -> Outcome {
    let geometry = arguments.geometry(0)?;
    let dims = arguments.geometry(1)?.dims;
    let factor = match optional_point(arguments, 1)? {
        Some(factor) => factor,
        None if geometry.body.is_empty() => return ok(geometry),
        None => return refuse("the factor is an empty point".into()),
    };
    let scale = |value: f64, origin: f64, factor: f64| (value - origin) * factor + origin;
    ok(geometry.map_vertices(|v| Vertex {
        x: scale(v.x, origin.x, factor.x),
        y: scale(v.y, origin.y, factor.y),
        z: if dims.z { scale(v.z, origin.z, factor.z) } else { v.z },
        m: if dims.m { v.m * factor.m } else { v.m },
    }))
}

fn shift_longitude(vertex: Vertex) -> Vertex {
    if vertex.x < 0.0 {
        Vertex { x: vertex.x + 360.0, ..vertex }
    } else if vertex.x > 180.0 {
        Vertex { x: vertex.x - 360.0, ..vertex }
    } else {
        vertex
    }
}

pub(super) static ALL: &[Function] = &[
    Function::new(
        "ST_Affine",
        &[
            GEOM,
            float("a"),
            float("b"),
            float("c"),
            float("d"),
            float("e"),
            float("f"),
            float("g"),
            float("h"),
            float("i"),
            float("x0"),
            float("y0"),
            float("z0"),
        ],
        Kind::Geometry,
        "Moves each vertex to (a·x + b·y + c·z + x0, d·x + e·y + f·z + y0, g·x + h·y + i·z + z0).",
    )
    .row(|a| affine(a, [floats(a, 1), floats(a, 4), floats(a, 7)], floats(a, 10)))
    .example("ST_Affine('POINT Z (1 2 3)'::geometry, 1, 0, 2, 0, 1, 0, 3, 0, 1, 10, 20, 30)"),
    Function::new(
        "ST_Translate",
        &[GEOM, float("dx"), float("dy"), float("dz")],
        Kind::Geometry,
        "Moves a geometry by `dx` and `dy`, and by `dz` if it has Z.",
    )
    .row(|a| affine(a, scaling(1.0, 1.0, 1.0), floats(a, 1)))
    .example("ST_Translate('POINT Z (1 2 3)'::geometry, 2, 3, 4)"),
    Function::new(
        "ST_Scale",
        &[GEOM, X_FACTOR, Y_FACTOR, float("z_factor")],
        Kind::Geometry,
        "Multiplies each x, y and Z by its factor.",
    )
    .row(|a| affine(a, scaling(a.float(1), a.float(2), a.float(3)), [0.0; 3]))
    .example("ST_Scale('POINT Z (1 2 3)'::geometry, 2, 3, 4)"),
    Function::new(
        "ST_Scale",
        &[GEOM, FACTOR],
        Kind::Geometry,
        "Multiplies each ordinate by that of the point `factor`, if it has one.",
    )
    .row(|a| scale_by_point(a, Vertex::default()))
    .example("ST_Scale('POINT ZM (1 2 3 4)'::geometry, 'POINT M (2 3 4)'::geometry)"),
    Function::new(
        "ST_Scale",
        &[GEOM, FACTOR, ORIGIN],
        Kind::Geometry,
        "Scales a geometry by the ordinates of the point `factor`, about the point `origin`.",
    )
    .row(|a| match a.geometry(2)?.body {
        Body::Point(Some(origin)) => scale_by_point(a, origin),
        _ => scale_by_point(a, Vertex::default()),
    })
    .example("ST_Scale('LINESTRING(1 1,2 2)'::geometry, ST_Point(2, 2), ST_Point(1, 1))"),
    Function::new(
        "ST_TransScale",
        &[GEOM, float("dx"), float("dy"), X_FACTOR, Y_FACTOR],
        Kind::Geometry,
        "Moves a geometry by `dx` and `dy`, and then multiplies each x and y by its factor.",
    )
    .row(|a| {
        let offset = [a.float(1) * a.float(3), a.float(2) * a.float(4), 0.0];
        affine(a, scaling(a.float(3), a.float(4), 1.0), offset)
    })
    .example("ST_TransScale('POINT(1 2)'::geometry, 1, 2, 3, 4)"),
    Function::new(
        "ST_Rotate",
        &[GEOM, RADIANS, ORIGIN],
        Kind::Geometry,
        "Rotates a geometry anticlockwise by `radians` about the point `origin`.",
    )
    .row(rotate_about_point)
    .example("ST_Rotate('POINT(1 2)'::geometry, 0.5, ST_Point(1, 1))"),
    Function::new("ST_RotateX", &[GEOM, RADIANS], Kind::Geometry, "Rotates a geometry about the x axis.")
        .row(|a| affine(a, rotation(1, 2, a.float(1)), [0.0; 3]))
        .example("ST_RotateX('POINT Z (1 2 3)'::geometry, 0.5)"),
    Function::new("ST_RotateY", &[GEOM, RADIANS], Kind::Geometry, "Rotates a geometry about the y axis.")
        .row(|a| affine(a, rotation(2, 0, a.float(1)), [0.0; 3]))
        .example("ST_RotateY('POINT Z (1 2 3)'::geometry, 0.5)"),
    Function::new("ST_RotateZ", &[GEOM, RADIANS], Kind::Geometry, "Rotates a geometry about the Z axis.")
        .row(|a| affine(a, rotation(0, 1, a.float(1)), [0.0; 3]))
        .example("ST_RotateZ('POINT Z (1 2 3)'::geometry, 0.5)"),
    Function::new(
        "ST_ShiftLongitude",
        &[GEOM],
        Kind::Geometry,
        "Converts longitudes from the range -180 to 180 to the range 0 to 360, and back.",
    )
    .row(|a| of(a, |g| g.map_vertices(shift_longitude)))
    .example("ST_ShiftLongitude('LINESTRING(170 0,-170 0)'::geometry)"),
];
