//! Functions of curves. A curve is linearized as it is read, so no kernel ever sees one.

use kelir_geometry::{Body, Geometry};

use super::*;

fn curve_to_line(arguments: &Arguments<'_>) -> Outcome {
    if arguments.float(1) != 32.0 || arguments.integer(2) != 0 || arguments.integer(3) != 0 {
        return refuse(
            "Kelir linearizes arcs as it reads them, and only with the default tolerance and flags".into(),
        );
    }
    let geometry = arguments.geometry(0)?;
    // As in PostGIS, a collection with no members loses Z and M.
    if matches!(&geometry.body, Body::Multi(kelir_geometry::Kind::GeometryCollection, members) if members.is_empty())
    {
        return ok(Geometry::flat(geometry.body));
    }
    ok(geometry)
}

pub(super) static ALL: &[Function] = &[
    Function::new(
        "ST_CurveToLine",
        &[GEOM, float("tol").or(32.0), integer("toltype").or(0.0), integer("flags").or(0.0)],
        Kind::Geometry,
        "Replaces arcs by 32 edges for each quarter circle. Other arguments than the defaults are refused.",
    )
    .row(curve_to_line)
    .example("ST_CurveToLine('CIRCULARSTRING(0 0,1 0.05,2 0)'::geometry)"),
    Function::new(
        "ST_HasArc",
        &[parameter("geometry", Kind::Geometry)],
        Kind::Boolean,
        "Tells whether a constant in WKT holds a CircularString. Any other geometry is refused.",
    )
    .row(|_| refuse("Kelir linearizes arcs as it reads them, and can tell only for a constant in WKT".into()))
    .compared(Comparison::Example)
    .example("ST_HasArc('CIRCULARSTRING(0 0,1 1,2 0)'::geometry)"),
];
