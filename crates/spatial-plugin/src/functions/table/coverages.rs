//! Polygons that share their edges and do not overlap.

use kelir_geometry::{Body, Dims, Geometry, Result, geos};

use super::shapes::is_polygonal;
use super::*;

/// In the order of GEOS's numbers for them.
const MERGE_STRATEGIES: [&str; 4] =
    ["MERGE_LONGEST_BORDER", "MERGE_MAX_AREA", "MERGE_MIN_AREA", "MERGE_MIN_INDEX"];

fn union(parts: Vec<Geometry>) -> Outcome {
    let coverage =
        geos::collection_of(parts.into_iter().map(|part| part.with_dims(Dims::default())).collect())?;
    if coverage.body.is_empty() { Ok(Output::Null) } else { ok(geos::coverage_union(&coverage)?) }
}

/// Gives each row that has polygons its member of the collection that `compute` makes of them all.
/// The other arguments are those of the first row.
fn each_member(
    rows: &Rows<'_>,
    compute: fn(&Geometry, &Arguments<'_>) -> Result<Geometry>,
) -> Result<Vec<Option<Geometry>>> {
    let mut positions = Vec::new();
    let mut polygons = Vec::new();
    for (position, row) in rows.iter().enumerate().filter(|(_, row)| !row.is_null(0)) {
        let geometry = row.geometry(0)?;
        if is_polygonal(&geometry) && !geometry.body.is_empty() {
            positions.push(position);
            polygons.push(geometry);
        }
    }
    let mut results = vec![None; rows.iter().len()];
    if polygons.is_empty() {
        return Ok(results);
    }
    let Geometry { dims, body } = compute(&geos::collection_of(polygons)?, &rows.row(0))?;
    match body {
        Body::Multi(_, members) if members.len() == positions.len() => {
            for (position, body) in positions.into_iter().zip(members) {
                results[position] = Some(Geometry { dims, body });
            }
            Ok(results)
        }
        _ => refuse("GEOS did not give one result for each polygon".into()),
    }
}

/// These functions take NULL for the default.
fn float_or(arguments: &Arguments<'_>, i: usize, default: f64) -> f64 {
    if arguments.is_null(i) { default } else { arguments.float(i) }
}

fn simplify(rows: &Rows<'_>) -> Result<Vec<Output>> {
    let simplified = each_member(rows, |coverage, arguments| {
        let keep_boundary = !arguments.is_null(2) && !arguments.boolean(2);
        geos::simplify_coverage(coverage, float_or(arguments, 1, 0.0), keep_boundary)
    })?;
    Ok(simplified.into_iter().map(Output::from).collect())
}

fn invalid_edges(rows: &Rows<'_>) -> Result<Vec<Output>> {
    let edges = each_member(rows, |coverage, arguments| {
        geos::invalid_coverage_edges(coverage, float_or(arguments, 1, 0.0))
    })?;
    Ok(edges.into_iter().map(|lines| Output::from(lines.filter(|lines| !lines.body.is_empty()))).collect())
}

fn clean(rows: &Rows<'_>) -> Result<Vec<Output>> {
    let cleaned = each_member(rows, |coverage, arguments| {
        let name = if arguments.is_null(3) { MERGE_STRATEGIES[0] } else { arguments.text(3) };
        let Some(strategy) = MERGE_STRATEGIES.iter().position(|known| known.eq_ignore_ascii_case(name))
        else {
            return refuse(format!(
                "the strategy must be one of {}, not '{name}'",
                MERGE_STRATEGIES.join(", ")
            ));
        };
        geos::clean_coverage(
            coverage,
            float_or(arguments, 1, 0.0),
            float_or(arguments, 2, -1.0),
            strategy as i32,
        )
    })?;
    Ok(cleaned.into_iter().map(Output::from).collect())
}

pub(super) static ALL: &[Function] = &[
    Function::new(
        "ST_CoverageUnion",
        &[GEOMS],
        Kind::Geometry,
        "Merges an array of polygons that share their edges and do not overlap.",
    )
    .geos(|a| union(a.geometries(0)?))
    .compared(Comparison::Measures)
    .example("ST_Normalize(ST_CoverageUnion(ARRAY[ST_MakeEnvelope(0, 0, 1, 1), ST_MakeEnvelope(1, 0, 2, 1)]))"),
    Function::new(
        "ST_CoverageUnion",
        &[GEOM],
        Kind::Geometry,
        "Merges polygons that share their edges and do not overlap, faster than ST_Union.",
    )
    .aggregate(|rows| union(rows.geometries()?))
    .with_geos()
    .compared(Comparison::Measures)
    .example("ST_Normalize(ST_CoverageUnion(ST_MakeEnvelope(i, 0, i + 1, 1) ORDER BY i)) FROM generate_series(0, 1) i"),
    Function::new(
        "ST_CoverageSimplify",
        &[GEOM, float("tolerance"), boolean("simplifyboundary").or_bool(true)],
        Kind::Geometry,
        "Simplifies the polygons of a partition so that shared edges stay shared.",
    )
    .window(simplify)
    .with_geos()
    .called_on_null()
    .example(
        "ST_CoverageSimplify(ST_MakeEnvelope(i, 0, i + 1, 1), 0.1) OVER () FROM generate_series(0, 1) i",
    ),
    Function::new(
        "ST_CoverageInvalidEdges",
        &[GEOM, float("tolerance").or(0.0)],
        Kind::Geometry,
        "Returns a polygon's edges at overlaps and at gaps narrower than `tolerance`, or NULL.",
    )
    .window(invalid_edges)
    .with_geos()
    .called_on_null()
    .example("ST_CoverageInvalidEdges(ST_MakeEnvelope(i, 0, i + 2, 1)) OVER () FROM generate_series(0, 1) i"),
    Function::new(
        "ST_CoverageClean",
        &[
            GEOM,
            float("gapmaximumwidth").or(0.0),
            float("snappingdistance").or(-1.0),
            text("overlapmergestrategy").or_text("MERGE_LONGEST_BORDER"),
        ],
        Kind::Geometry,
        "Removes the overlaps and the narrow gaps between the polygons of a partition.",
    )
    .window(clean)
    .with_geos()
    .called_on_null()
    .compared(Comparison::Measures)
    .example("ST_Normalize(ST_CoverageClean(ST_MakeEnvelope(i, 0, i + 2, 1)) OVER ()) FROM generate_series(0, 1) i"),
];
