//! `box2d` and `box3d`.

use kelir_geometry::encoding::boxes::BoxType::{self, Box2d, Box3d};
use kelir_geometry::encoding::boxes::Corners;
use kelir_geometry::encoding::{Precision, wkb};
use kelir_geometry::{Body, Bounds, Geometry, Vertex};

use super::*;

const BOX2D: Parameter = parameter("box", Kind::BOX2D);
const BOX3D: Parameter = parameter("box", Kind::BOX3D);

fn stored(corners: Option<Corners>, box_type: BoxType) -> Outcome {
    ok(corners.map(|corners| corners.to_stored(box_type)))
}

fn flat_box(bounds: Bounds) -> Outcome {
    let Bounds { min, max, .. } = bounds;
    let corners = Corners { min: [min.x, min.y, 0.0], max: [max.x, max.y, 0.0] };
    stored((!bounds.is_empty()).then_some(corners), Box2d)
}

fn around(geometry: &Geometry) -> Option<Corners> {
    Corners::around(geometry.body.outer_paths().into_iter().flatten())
}

fn corner(arguments: &Arguments<'_>, i: usize) -> kelir_geometry::Result<Vertex> {
    match arguments.geometry(i)?.body {
        Body::Point(Some(vertex)) => Ok(vertex),
        _ => refuse("it needs two points that are not empty".into()),
    }
}

fn expand(arguments: &Arguments<'_>, steps: [f64; 3], box_type: BoxType) -> Outcome {
    ok(arguments.corners(0)?.expanded(steps).to_stored(box_type))
}

fn expand_geometry(arguments: &Arguments<'_>) -> Outcome {
    let mut envelope = arguments.geometry(0)?.expanded(0.0);
    let dims = envelope.dims;
    if let Body::Polygon(rings) = &mut envelope.body {
        // The side of x and of y on which each corner lies. Z and M go with x.
        let sides = [(-1.0, -1.0), (-1.0, 1.0), (1.0, 1.0), (1.0, -1.0), (-1.0, -1.0)];
        for (corner, (x_side, y_side)) in rings.iter_mut().flatten().zip(sides) {
            corner.x += x_side * arguments.float(1);
            corner.y += y_side * arguments.float(2);
            corner.z += if dims.z { x_side * arguments.float(3) } else { 0.0 };
            corner.m += if dims.m { x_side * arguments.float(4) } else { 0.0 };
        }
    }
    ok(envelope)
}

fn read(arguments: &Arguments<'_>, box_type: BoxType) -> Outcome {
    ok(Corners::read(arguments.text(0), box_type)?.to_stored(box_type))
}

fn write(arguments: &Arguments<'_>, box_type: BoxType) -> Outcome {
    let mut text = String::new();
    arguments.corners(0)?.write(box_type, Precision::Decimals(15), &mut text);
    ok(text)
}

fn extent(rows: &Rows<'_>) -> Outcome {
    let mut all = Bounds::EMPTY;
    for row in rows.iter() {
        all = all.union(&wkb::bounds(row.bytes(0))?);
    }
    flat_box(all)
}

pub(super) static ALL: &[Function] = &[
    Function::new("Box2D", &[GEOM], Kind::BOX2D, "Returns the bounding box, or NULL for an empty geometry.")
        .row(|a| flat_box(wkb::bounds(a.bytes(0))?))
        .of_bounds()
        .example("Box2D('LINESTRING(1 2,5 3)'::geometry)"),
    Function::new(
        "Box3D",
        &[GEOM],
        Kind::BOX3D,
        "Returns the bounding box with its heights, which are 0 if there is no Z.",
    )
    .row(|a| stored(around(&a.geometry(0)?), Box3d))
    .of_bounds()
    .example("Box3D('LINESTRING Z (1 2 3,5 3 9)'::geometry)"),
    Function::new(
        "ST_MakeBox2D",
        &[A, B],
        Kind::BOX2D,
        "Makes the box that has the points `a` and `b` as opposite corners.",
    )
    .row(|a| stored(Corners::around(&[corner(a, 0)?, corner(a, 1)?]), Box2d))
    .example("ST_MakeBox2D(ST_Point(0, 0), ST_Point(4, 3))"),
    Function::new(
        "ST_3DMakeBox",
        &[A, B],
        Kind::BOX3D,
        "Makes the box from the lower corner `a` to the upper corner `b`.",
    )
    .row(|a| {
        let [min, max] = [corner(a, 0)?, corner(a, 1)?].map(|vertex| [vertex.x, vertex.y, vertex.z]);
        ok(Corners { min, max }.to_stored(Box3d))
    })
    .example("ST_3DMakeBox(ST_MakePoint(0, 0, 1), ST_MakePoint(4, 3, 2))"),
    Function::new(
        "ST_Expand",
        &[BOX2D, float("distance")],
        Kind::BOX2D,
        "Grows a box by `distance` on each side.",
    )
    .row(|a| expand(a, [a.float(1); 3], Box2d))
    .example("ST_Expand('BOX(0 0,4 3)'::box2d, 1)"),
    Function::new(
        "ST_Expand",
        &[BOX2D, float("dx"), float("dy")],
        Kind::BOX2D,
        "Grows a box by a distance for each axis.",
    )
    .row(|a| expand(a, [a.float(1), a.float(2), 0.0], Box2d))
    .example("ST_Expand('BOX(0 0,4 3)'::box2d, 1, 2)"),
    Function::new(
        "ST_Expand",
        &[BOX3D, float("distance")],
        Kind::BOX3D,
        "Grows a box by `distance` on each side.",
    )
    .row(|a| expand(a, [a.float(1); 3], Box3d))
    .example("ST_Expand('BOX3D(0 0 0,4 3 2)'::box3d, 1)"),
    Function::new(
        "ST_Expand",
        &[BOX3D, float("dx"), float("dy"), float("dz").or(0.0)],
        Kind::BOX3D,
        "Grows a box by a distance for each axis.",
    )
    .row(|a| expand(a, [a.float(1), a.float(2), a.float(3)], Box3d))
    .example("ST_Expand('BOX3D(0 0 0,4 3 2)'::box3d, 1, 2, 3)"),
    Function::new(
        "ST_Expand",
        &[GEOM, float("dx"), float("dy"), float("dz").or(0.0), float("dm").or(0.0)],
        Kind::Geometry,
        "Returns the bounding box as a polygon, grown by a distance for each axis.",
    )
    .row(expand_geometry)
    .example("ST_Expand(ST_MakePoint(1, 2, 3, 4), 1, 2, 3, 4)"),
    Function::new("ST_Extent", &[GEOM], Kind::BOX2D, "Returns the bounding box of all geometries.")
        .aggregate(extent)
        .folding()
        .of_bounds()
        .example("ST_Extent(geom) FROM (VALUES (ST_Point(1, 2)), (ST_Point(5, 3))) t(geom)"),
    Function::new(
        "ST_3DExtent",
        &[GEOM],
        Kind::BOX3D,
        "Returns the bounding box of all geometries, with its heights.",
    )
    .aggregate(|rows| stored(rows.geometries()?.iter().filter_map(around).reduce(Corners::union), Box3d))
    .folding()
    .of_bounds()
    // PostGIS reads uninitialized memory for the Z of a geometry that has none.
    .except(&[Inputs::MixedZ])
    .example("ST_3DExtent(geom) FROM (VALUES (ST_MakePoint(1, 2, 3)), (ST_MakePoint(5, 3, 9))) t(geom)"),
    Function::new("box2d(text)", &[text("text")], Kind::BOX2D, "Reads a box.").row(|a| read(a, Box2d)),
    Function::new("box3d(text)", &[text("text")], Kind::BOX3D, "Reads a box.").row(|a| read(a, Box3d)),
    Function::new("text(box2d)", &[BOX2D], Kind::Text, "Writes a box.").row(|a| write(a, Box2d)),
    Function::new("text(box3d)", &[BOX3D], Kind::Text, "Writes a box.").row(|a| write(a, Box3d)),
    Function::new(
        "geometry(box3d)",
        &[BOX3D],
        Kind::Geometry,
        "Returns the outline of a box without volume.",
    )
    .row(|a| ok(a.corners(0)?.to_geometry()?)),
];
