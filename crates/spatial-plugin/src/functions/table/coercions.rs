//! Changing which ordinates a geometry has, and which type.

use kelir_geometry::Kind::GeometryCollection;
use kelir_geometry::{Body, Dims, Vertex, editing};

use super::*;

/// The first argument with Z and M where a value is given. That value fills an ordinate that it lacked.
fn force_dims(arguments: &Arguments<'_>, z: Option<f64>, m: Option<f64>) -> Outcome {
    let geometry = arguments.geometry(0)?;
    let new_z = if geometry.dims.z { None } else { z };
    let new_m = if geometry.dims.m { None } else { m };
    let forced = geometry.with_dims(Dims { z: z.is_some(), m: m.is_some() });
    ok(forced.map_vertices(|v| Vertex { z: new_z.unwrap_or(v.z), m: new_m.unwrap_or(v.m), ..v }))
}

fn force_collection(arguments: &Arguments<'_>) -> Outcome {
    let mut geometry = arguments.geometry(0)?;
    let members = match geometry.body {
        Body::Multi(_, members) => members,
        single => vec![single],
    };
    geometry.body = Body::Multi(GeometryCollection, members);
    ok(geometry)
}

fn swap_ordinates(arguments: &Arguments<'_>) -> Outcome {
    let geometry = arguments.geometry(0)?;
    let axis = |letter: u8| match letter.to_ascii_lowercase() {
        b'x' => Some(0),
        b'y' => Some(1),
        b'z' if geometry.dims.z => Some(2),
        b'm' if geometry.dims.m => Some(3),
        _ => None,
    };
    let names = arguments.text(1);
    let axes: Vec<Option<usize>> = names.bytes().map(axis).collect();
    let [Some(first), Some(second)] = axes[..] else {
        return refuse(format!("'{names}' must name two of x, y, z and m that the geometry has"));
    };
    ok(geometry.map_vertices(|vertex| {
        let mut ordinates = [vertex.x, vertex.y, vertex.z, vertex.m];
        ordinates.swap(first, second);
        let [x, y, z, m] = ordinates;
        Vertex { x, y, z, m }
    }))
}

pub(super) static ALL: &[Function] = &[
    Function::new(
        "ST_Force3D",
        &[GEOM, float("zvalue")],
        Kind::Geometry,
        "Gives a geometry Z coordinates, which are `zvalue` if it had none, and drops M.",
    )
    .row(|a| force_dims(a, Some(a.float(1)), None))
    .also(&["ST_Force3DZ"])
    .example("ST_Force3D('POINT(1 2)'::geometry, 5)"),
    Function::new(
        "ST_Force3DM",
        &[GEOM, float("mvalue").or(0.0)],
        Kind::Geometry,
        "Gives a geometry M coordinates, which are `mvalue` if it had none, and drops Z.",
    )
    .row(|a| force_dims(a, None, Some(a.float(1))))
    .example("ST_Force3DM('POINT(1 2)'::geometry, 5)"),
    Function::new(
        "ST_Force4D",
        &[GEOM, float("zvalue").or(0.0), float("mvalue").or(0.0)],
        Kind::Geometry,
        "Gives a geometry Z and M coordinates, which are `zvalue` and `mvalue` if it had none.",
    )
    .row(|a| force_dims(a, Some(a.float(1)), Some(a.float(2))))
    .example("ST_Force4D('POINT(1 2)'::geometry, 5, 6)"),
    Function::new(
        "ST_SwapOrdinates",
        &[GEOM, text("ords")],
        Kind::Geometry,
        "Swaps the two ordinates that `ords` names, such as `'xy'` or `'zm'`.",
    )
    .row(swap_ordinates)
    .example("ST_SwapOrdinates('POINT Z (1 2 3)'::geometry, 'xz')"),
    Function::new(
        "ST_ForceCollection",
        &[GEOM],
        Kind::Geometry,
        "Makes a geometry collection of a single geometry, or of the members of a multi-geometry.",
    )
    .row(force_collection)
    .example("ST_ForceCollection('MULTIPOINT(0 0,4 3)'::geometry)"),
    Function::new(
        "ST_CollectionHomogenize",
        &[GEOM],
        Kind::Geometry,
        "Returns the simplest form of a collection, with its points, lines and polygons each in one member.",
    )
    .row(|a| of(a, |g| g.with_body(editing::homogenize(&g.body))))
    .example("ST_CollectionHomogenize('GEOMETRYCOLLECTION(POINT(0 0),POINT(4 3))'::geometry)"),
    Function::new(
        "ST_ForceSFS",
        &[GEOM, text("version").or_text("1.1")],
        Kind::Geometry,
        "Returns the geometry as it is, since Kelir holds only the types of Simple Features 1.1.",
    )
    .row(|a| ok(a.geometry(0)?))
    .example("ST_ForceSFS('POINT(1 2)'::geometry)"),
];
