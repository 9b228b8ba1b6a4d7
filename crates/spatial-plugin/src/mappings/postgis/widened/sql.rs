//! The boxes that hold everything within some metres of a probe, computed by the server.
//!
//! [`kelir_geometry::Windows`] says how a geometry on the globe leaves its planar box. An edge that spans `width`
//! degrees of longitude bulges towards a pole by at most `width ^ 2 / 360` degrees.

use kelir_core::plugin::common::DFSchema;
use kelir_geometry::Metric;
use kelir_platform_postgis::{Generator, Relation, Shapes, Sql, Value};

use crate::mappings::postgis::dialect;
use crate::mappings::postgis::nearest::SortKey;

/// The sides of the window within `{1}` metres of the geometry `{0}`, which may pass the antimeridian. There is
/// no row for a NULL or an empty geometry.
///
/// No degree of latitude is shorter than 110 km, and the extra metre covers rounding. A window that reaches a
/// pole takes all longitudes. Each `OFFSET` keeps the server from copying an expression into all its uses.
const WINDOW: &str = "\
    SELECT x0 - dx - turns AS west, x1 + dx - turns AS east, y0 - dy AS south, y1 + dy AS north, angle \
    FROM (SELECT *, 360 * round(x0 / 360) AS turns, \
    least(360, angle / greatest(cosd(least(90, greatest(-y0, y1) + dy)), 1e-12)) AS dx \
    FROM (SELECT *, angle + \
    CASE WHEN x1 - x0 < 180 AND y0 >= -90 AND y1 <= 90 THEN (x1 - x0 + 1e-6) ^ 2 / 360 ELSE 360 END AS dy \
    FROM (SELECT ST_XMin(box) AS x0, ST_XMax(box) AS x1, ST_YMin(box) AS y0, ST_YMax(box) AS y1, angle \
    FROM (SELECT Box3D({0}) AS box, (least(greatest(({1})::float8, 0), 3e7) + 1) / 110000 AS angle OFFSET 0) probe \
    WHERE box IS NOT NULL OFFSET 0) sides OFFSET 0) taller OFFSET 0) wider OFFSET 0";

/// The exact test fails for a row in these, which it must therefore see.
const BEYOND_POLES: &str = "\
    ST_MakeEnvelope('-inf', 90.000000001, 'inf', 'inf'), ST_MakeEnvelope('-inf', '-inf', 'inf', -90.000000001)";

/// The window `{0}` and its copies at whole turns, which also split it at the antimeridian. `{1}` is
/// [`BEYOND_POLES`].
const BOXES_FOR_POINTS: &str = "\
    (SELECT ARRAY[ST_MakeEnvelope(west, south, east, north), \
    ST_MakeEnvelope(west + 360, south, east + 360, north), ST_MakeEnvelope(west - 360, south, east - 360, north), \
    ST_MakeEnvelope(west + 720, south, 'inf', north), ST_MakeEnvelope('-inf', south, east - 720, north), {1}] \
    FROM ({0}) sides)";

const TEST_FOR_POINTS: &str = "{0} && ANY (({1})::geometry[])";

/// A line or a polygon that stays within `margin` of the window's longitudes has a small bulge. Any other spans
/// from those longitudes to a meridian at that margin, somewhere between the window and the equator.
///
/// | Items | Boxes. Those with `turn` are NULL unless the window passes the antimeridian |
/// |---|---|
/// | 1, 2 | the window, padded by the small bulge |
/// | 3 to 6 | all that is out of range |
/// | 7, 8 | the window, extended to the equator |
/// | 9 to 12 | the meridians beside that |
const BOXES_FOR_ARCS: &str = "\
    (SELECT ARRAY[ST_MakeEnvelope(west, south - bulge, east, north + bulge), \
    ST_MakeEnvelope(west + turn, south - bulge, east + turn, north + bulge), {1}, \
    ST_MakeEnvelope(180.000000001, -90, 'inf', 90), ST_MakeEnvelope('-inf', -90, -180.000000001, 90), \
    ST_MakeEnvelope(west, low, east, high), ST_MakeEnvelope(west + turn, low, east + turn, high), \
    ST_MakeEnvelope(west - margin, low, west - margin, high), \
    ST_MakeEnvelope(east + margin, low, east + margin, high), \
    ST_MakeEnvelope(west - margin + turn, low, west - margin + turn, high), \
    ST_MakeEnvelope(east + margin + turn, low, east + margin + turn, high)] \
    FROM (SELECT *, least(east - west + 2 * margin, 180) ^ 2 / 360 AS bulge, \
    least(south, 0) AS low, greatest(north, 0) AS high, \
    CASE WHEN east >= 180 THEN -360 WHEN west <= -180 THEN 360 END AS turn \
    FROM (SELECT *, 0.1 + 5 * sqrt(angle) AS margin FROM ({0}) sides) spaced OFFSET 0) padded)";

/// The index answers two tests of one column at once, and so skips each of its pages that is too narrow to meet
/// both boxes. The last branch finds the rows that are 180° wide, which may be anywhere.
const TEST_FOR_ARCS: &str = "\
    ({0} && ANY (({1})[1:6]) \
    OR ({0} && ANY (({1})[7:8]) AND {0} && ANY (({1})[9:12]) \
    AND ST_Expand({0}, 0, least(ST_XMax({0}) - ST_XMin({0}) + 1e-6, 180) ^ 2 / 360) && ANY (({1})[1:2])) \
    OR ({0} && ST_MakeEnvelope(0, -90, 0, 90) \
    AND {0} && ANY (ARRAY[ST_MakeEnvelope(-90, -90, -90, 90), ST_MakeEnvelope(90, -90, 90, 90)])))";

/// The array of boxes for the rows with these `shapes` within `metres` of `probe`. NULL if the probe is NULL or
/// empty.
pub(super) fn boxes(shapes: Shapes, probe: &Value, metres: &Sql) -> Sql {
    let window = Sql::fill(WINDOW, &[&probe.to_geometry(probe.srid().unwrap_or(0)), metres]);
    Sql::fill(
        if shapes.edges { BOXES_FOR_ARCS } else { BOXES_FOR_POINTS },
        &[&window, &Sql::text(BEYOND_POLES)],
    )
}

/// The test of the indexed `column` against the [`boxes`] for its shapes.
pub(super) fn test(column: &Value, boxes: &Sql) -> Sql {
    let template = if column.shapes().edges { TEST_FOR_ARCS } else { TEST_FOR_POINTS };
    Sql::fill(template, &[&column.to_indexable(column.srid().unwrap_or(0)), boxes])
}

/// The `k` of the open `candidates` whose `rows` are nearest to `probe`, in that order. The keys `then_by` order
/// equally near ones. No neighbour is further than `limit`.
///
/// Any `k` rows bound the distance of the true neighbours, and those that are nearest in the plane bound it
/// closely. All rows within that bound are then measured and sorted. If there are not `k` rows to measure,
/// those at a NULL distance count too, and so all rows are sorted.
pub(in crate::mappings::postgis) fn first_k(
    candidates: Relation,
    [rows, probe]: [&Value; 2],
    (metric, k, limit): (Metric, usize, f64),
    then_by: &[SortKey],
    generator: Generator<'_>,
) -> Option<Relation> {
    let distance = dialect::distance(metric, [rows.clone(), probe.clone()], generator)?;
    let mut keys = vec![(distance.clone(), "ASC")];
    keys.extend_from_slice(then_by);
    if limit.is_finite() {
        // With too few rows within the limit, a search in the order of distance would read the whole index.
        let metres = generator.value(&kelir_core::lit(limit), &DFSchema::empty(), &[])?.to_plain();
        let near = candidates.filter(test(rows, &boxes(rows.shapes(), probe, &metres)));
        return Some(near.sort(keys).limit(0, Some(k)));
    }

    let srid = rows.srid().unwrap_or(0);
    let planar = Sql::fill("({0} <#> {1})", &[&rows.to_indexable(srid), &probe.to_geometry(srid)]);
    let first = candidates.clone().sort(vec![(planar, "ASC")]).limit(0, Some(k));
    let first = first.project(vec![Value::plain(distance)]).select();
    let search = Sql::fill(
        &format!(
            "SELECT CASE WHEN measured = {k} THEN {{0}} END AS boxes \
             FROM (SELECT count(c0) AS measured, max(c0) AS metres FROM ({{1}}) planar) bound OFFSET 0"
        ),
        &[&boxes(rows.shapes(), probe, &Sql::text("bound.metres")), &first],
    );

    let width = candidates.columns().len();
    let mut columns = candidates.columns().to_vec();
    columns.extend(keys.iter().map(|(key, _)| Value::plain(key.clone())));
    let candidates = candidates.project(columns);
    let near = candidates.clone().filter(test(rows, &Sql::text("widened.boxes")));
    let all = candidates.clone().filter(Sql::text("widened.boxes IS NULL"));
    let select = Sql::fill(
        "SELECT found.* FROM ({0}) widened, LATERAL (({1}) UNION ALL ({2}) OFFSET 0) found",
        &[&search, &near.select(), &all.select()],
    );
    let found = Relation::of_select(&select, candidates.columns(), &[&candidates]);
    let mut columns = found.columns().to_vec();
    let values = columns.split_off(width);
    let order = values.iter().zip(keys).map(|(value, (_, direction))| (value.sql().clone(), direction));
    Some(found.project(columns).sort(order.collect()).limit(0, Some(k)))
}
