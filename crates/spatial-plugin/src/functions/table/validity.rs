//! Validity in detail, repair with options, and other questions of topology.

use kelir_geometry::{Body, Geometry, geos};

use super::processing::repaired;
use super::shapes::flat;
use super::*;
use crate::functions::CrsRule;

const FLAGS: Parameter = integer("flags");

fn validity_reason(arguments: &Arguments<'_>) -> Outcome {
    let error = geos::validity_error(&arguments.geometry(0)?, arguments.integer(1))?;
    ok(error.map_or_else(|| "Valid Geometry".to_owned(), |(reason, _)| reason))
}

fn validity_detail(arguments: &Arguments<'_>) -> Outcome {
    ok(Output::Record(match geos::validity_error(&arguments.geometry(0)?, arguments.integer(1))? {
        Some((reason, at)) => vec![false.into(), reason.into(), Geometry::point(at.x, at.y).into()],
        None => vec![true.into(), Output::Null, Output::Null],
    }))
}

fn make_valid(arguments: &Arguments<'_>) -> Outcome {
    let mut by_structure = false;
    let mut keep_collapsed = false;
    for option in arguments.text(1).to_ascii_lowercase().split_whitespace() {
        match option.split_once('=') {
            Some(("method", method @ ("linework" | "structure"))) => by_structure = method == "structure",
            Some(("keepcollapsed", keep @ ("true" | "false"))) => keep_collapsed = keep == "true",
            Some(("method" | "keepcollapsed", _)) | None => {
                return refuse(format!(
                    "'{option}' is not an option: write method=linework|structure or keepcollapsed=true|false"
                ));
            }
            // PostGIS ignores keys that it does not know.
            Some(_) => {}
        }
    }
    repaired(arguments, |geometry| {
        if by_structure {
            geos::make_valid_by_structure(geometry, keep_collapsed)
        } else {
            geos::make_valid(geometry)
        }
    })
}

fn is_ring(arguments: &Arguments<'_>) -> Outcome {
    let geometry = flat(arguments, 0)?;
    match &geometry.body {
        body if body.is_empty() => ok(false),
        Body::Line(line) => ok(line.first() == line.last() && geos::is_simple(&geometry)?),
        other => refuse(format!("it takes a line, not a {}", other.kind().name())),
    }
}

fn relate_match(arguments: &Arguments<'_>) -> Outcome {
    // As in PostGIS, the cells that the matrix lacks are F, and only the pattern is case-sensitive.
    let matrix = format!("{:F<9}", arguments.text(0).to_ascii_uppercase());
    let pattern = arguments.text(1);
    if matrix.len() != 9 || !matrix.bytes().all(|cell| b"TF*012".contains(&cell)) || pattern.len() != 9 {
        return refuse("the matrix and the pattern must each be nine of T, F, *, 0, 1 and 2".into());
    }
    ok(matrix.bytes().zip(pattern.bytes()).all(|(cell, wanted)| match wanted {
        b'*' => true,
        b'T' => b"T012".contains(&cell),
        _ => cell == wanted,
    }))
}

pub(super) static ALL: &[Function] = &[
    Function::new("ST_IsValid", &[GEOM, FLAGS], Kind::Boolean, "Tests validity. With `flags` 1, a ring may form a hole by touching itself, as in ESRI's model.")
        .geos(|a| ok(geos::validity_error(&a.geometry(0)?, a.integer(1))?.is_none()))
        .example("ST_IsValid('POLYGON((0 0,4 0,4 4,2 4,3 2,1 2,2 4,0 4,0 0))'::geometry, 1)"),
    Function::new("ST_IsValidReason", &[GEOM, FLAGS], Kind::Text, "Returns `Valid Geometry` or what makes a geometry invalid, with the `flags` of ST_IsValid.")
        .geos(validity_reason)
        .example("ST_IsValidReason('POLYGON((0 0,2 2,2 0,0 2,0 0))'::geometry, 1)"),
    Function::new("ST_IsValidDetail", &[GEOM, FLAGS.or(0.0)], Kind::Record(&[("valid", Kind::Boolean), ("reason", Kind::Text), ("location", Kind::Geometry)]), "Says whether a geometry is valid, and if not, why and where. The location has no CRS.")
        .geos(validity_detail)
        .crs(CrsRule::Fixed(0))
        .z_since_geos(12)
        .example("ST_IsValidDetail('POLYGON((0 0,2 2,2 0,0 2,0 0))'::geometry)"),
    Function::new("ST_MakeValid", &[GEOM, text("params")], Kind::Geometry, "Repairs a geometry by `method=linework` or `method=structure`, which takes `keepcollapsed=true`.")
        .geos(make_valid)
        .compared(Comparison::Vertices)
        .example("ST_MakeValid('POLYGON((0 0,2 2,2 0,0 2,0 0))'::geometry, 'method=structure')"),
    Function::new("ST_IsRing", &[GEOM], Kind::Boolean, "Tests whether a line is closed and simple.")
        .geos(is_ring)
        .example("ST_IsRing('LINESTRING(0 0,4 0,4 3,0 0)'::geometry)"),
    Function::new("ST_MinimumClearance", &[GEOM], Kind::Float, "Returns the least distance that a vertex must move to make a geometry invalid, or infinity.")
        .geos(|a| ok(geos::minimum_clearance(&a.geometry(0)?)?))
        .example("ST_MinimumClearance('POLYGON((0 0,4 0,4 3,0 0))'::geometry)"),
    Function::new("ST_MinimumClearanceLine", &[GEOM], Kind::Geometry, "Returns the line that spans the minimum clearance, which is empty if there is none.")
        .geos(|a| ok(geos::minimum_clearance_line(&flat(a, 0)?)?))
        .compared(Comparison::Measures)
        .example("ST_MinimumClearanceLine('POLYGON((0 0,4 0,4 3,0 0))'::geometry)"),
    Function::new("ST_Relate", &[A, B, integer("boundarynoderule")], Kind::Text, "Returns the DE-9IM matrix. A line's end is boundary if it is shared by an odd number of lines (1), any number (2), several (3) or one (4).")
        .geos(|a| ok(geos::relate_by_rule(&a.geometry(0)?, &a.geometry(1)?, a.integer(2))?))
        // PostGIS 3.3 fails on a collection and an empty geometry.
        .shapes_since_postgis(6)
        .example("ST_Relate('LINESTRING(0 0,4 0,4 3,0 0)'::geometry, ST_Point(0, 0), 2)"),
    Function::new("ST_RelateMatch", &[text("matrix"), text("pattern")], Kind::Boolean, "Tests whether a DE-9IM matrix matches a pattern.")
        .row(relate_match)
        .example("ST_RelateMatch('101202FFF', 'TTTTTTFFF')"),
];
