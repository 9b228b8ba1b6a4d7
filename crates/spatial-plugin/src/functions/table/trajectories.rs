//! Lines whose M is a measure or a time.

use kelir_geometry::Result;
use kelir_geometry::lines::{self, Approach};

use super::lines::as_point;
use super::*;

const GEOMETRY: Parameter = parameter("geometry", Kind::Geometry);
const OFFSET: Parameter = float("leftrightoffset").or(0.0);

fn approach(arguments: &Arguments<'_>) -> Result<Option<Approach>> {
    lines::closest_approach(&arguments.geometry(0)?, &arguments.geometry(1)?)
}

fn filter_by_m(arguments: &Arguments<'_>) -> Outcome {
    if arguments.is_null(0) {
        return Ok(Output::Null);
    }
    // PostGIS takes a missing minimum as the least positive number, which drops an M of 0.
    let min = if arguments.is_null(1) { f64::MIN_POSITIVE } else { arguments.float(1) };
    let max = if arguments.is_null(2) { f64::MAX } else { arguments.float(2) };
    let keep_m = !arguments.is_null(3) && arguments.boolean(3);
    ok(lines::filter_by_measure(&arguments.geometry(0)?, min, max, keep_m)?)
}

pub(super) static ALL: &[Function] = &[
    Function::new(
        "ST_AddMeasure",
        &[GEOM, float("measure_start"), float("measure_end")],
        Kind::Geometry,
        "Sets the M of lines to run from `measure_start` to `measure_end`, in proportion to their length.",
    )
    .row(|a| ok(lines::add_measure(&a.geometry(0)?, a.float(1), a.float(2))?))
    .example("ST_AddMeasure('LINESTRING(0 0,4 0,4 3)'::geometry, 10, 24)"),
    Function::new(
        "ST_LocateAlong",
        &[GEOMETRY, float("measure"), OFFSET],
        Kind::Geometry,
        "Returns the points at which M is `measure`, moved `leftrightoffset` to the left of a line.",
    )
    .row(|a| ok(lines::locate_along(&a.geometry(0)?, a.float(1), a.float(2))?))
    .example("ST_LocateAlong('LINESTRING M (0 0 0,4 0 8)'::geometry, 2, 1)"),
    Function::new(
        "ST_LocateBetween",
        &[GEOMETRY, float("frommeasure"), float("tomeasure"), OFFSET],
        Kind::Geometry,
        "Returns the parts whose M is in a range. An offset to the left needs GEOS.",
    )
    .row(|a| ok(lines::locate_between(&a.geometry(0)?, a.float(1), a.float(2), a.float(3))?))
    .example("ST_LocateBetween('LINESTRING M (0 0 0,4 0 8)'::geometry, 2.5, 6.5)"),
    Function::new(
        "ST_LocateBetweenElevations",
        &[GEOMETRY, float("fromelevation"), float("toelevation")],
        Kind::Geometry,
        "Returns the parts whose Z is in a range.",
    )
    .row(|a| ok(lines::locate_between_elevations(&a.geometry(0)?, a.float(1), a.float(2))?))
    .example("ST_LocateBetweenElevations('LINESTRING Z (0 0 0,4 0 8)'::geometry, 2.5, 6.5)"),
    Function::new(
        "ST_InterpolatePoint",
        &[parameter("line", Kind::Geometry), parameter("point", Kind::Geometry)],
        Kind::Float,
        "Returns the M of a line where it is nearest to a point.",
    )
    .row(|a| match as_point(&a.geometry(1)?)? {
        Some(point) => ok(lines::measure_at(&a.geometry(0)?, point.xy())?),
        None => refuse("the point is empty".to_owned()),
    })
    .example("ST_InterpolatePoint('LINESTRING M (0 0 0,4 0 8)'::geometry, ST_Point(1, 1))"),
    Function::new(
        "ST_FilterByM",
        &[GEOM, float("min"), float("max").or_null(), boolean("returnm").or_bool(false)],
        Kind::Geometry,
        "Keeps the vertices whose M is from `min` to `max`. The result has M only if `returnm`.",
    )
    .row(filter_by_m)
    .called_on_null()
    .example("ST_FilterByM('LINESTRING M (0 0 0,2 1 3,4 0 6)'::geometry, 2, 7)"),
    Function::new(
        "ST_IsValidTrajectory",
        &[GEOM],
        Kind::Boolean,
        "Tests whether a geometry is a line whose M increases from each vertex to the next.",
    )
    .row(|a| of(a, |g| lines::is_valid_trajectory(&g)))
    .example("ST_IsValidTrajectory('LINESTRING M (0 0 0,4 0 8)'::geometry)"),
    Function::new(
        "ST_ClosestPointOfApproach",
        &[A, B],
        Kind::Float,
        "Returns the first M at which two trajectories are nearest, or NULL if they share no M.",
    )
    .row(|a| ok(approach(a)?.map(|closest| closest.time)))
    .partial()
    .example(
        "ST_ClosestPointOfApproach('LINESTRING M (0 0 0,4 0 8)'::geometry, \
         'LINESTRING M (4 1 0,0 1 8)'::geometry)",
    ),
    Function::new(
        "ST_DistanceCPA",
        &[A, B],
        Kind::Float,
        "Returns the least distance of two trajectories at the same M, with Z, or NULL if they share no M.",
    )
    .row(|a| ok(approach(a)?.map(|closest| closest.distance)))
    .partial()
    .example(
        "ST_DistanceCPA('LINESTRING M (0 0 0,4 0 8)'::geometry, 'LINESTRING M (4 1 0,0 1 8)'::geometry)",
    ),
    Function::new(
        "ST_CPAWithin",
        &[A, B, float("distance")],
        Kind::Boolean,
        "Tests whether two trajectories come within `distance` at the same M.",
    )
    .row(|a| ok(approach(a)?.is_some_and(|closest| closest.distance <= a.float(2).abs())))
    .partial()
    .example(
        "ST_CPAWithin('LINESTRING M (0 0 0,4 0 8)'::geometry, 'LINESTRING M (4 1 0,0 1 8)'::geometry, 2)",
    ),
];
