//! Hulls, triangulations and other shapes that are derived from a geometry.

use kelir_geometry::Kind::{GeometryCollection, MultiLineString, MultiPolygon, Polygon};
use kelir_geometry::encoding::wkt;
use kelir_geometry::{Body, Bounds, Dims, Geometry, Result, geos};

use super::*;

const G1: Parameter = parameter("g1", Kind::Geometry);
const TOLERANCE: Parameter = float("tolerance").or(0.0);
const EXTEND_TO: Parameter = parameter("extend_to", Kind::Geometry).or_null();

/// An argument without its Z and M.
pub(super) fn flat(arguments: &Arguments<'_>, i: usize) -> Result<Geometry> {
    Ok(arguments.geometry(i)?.with_dims(Dims::default()))
}

pub(super) fn is_polygonal(geometry: &Geometry) -> bool {
    matches!(geometry.body.kind(), Polygon | MultiPolygon)
}

fn polygonize(parts: Vec<Geometry>) -> Outcome {
    if parts.is_empty() { Ok(Output::Null) } else { ok(geos::polygonize(&geos::collection_of(parts)?)?) }
}

fn build_area(lines: &Geometry) -> Result<Option<Geometry>> {
    if lines.body.is_empty() {
        return Ok(Some(Geometry { dims: Dims { m: false, ..lines.dims }, body: Body::empty(Polygon) }));
    }
    Ok(Some(geos::build_area(lines)?).filter(|area| !area.body.is_empty()))
}

fn area_from_text(arguments: &Arguments<'_>) -> Result<Option<Geometry>> {
    let (lines, _) = wkt::read_any(arguments.text(0).as_bytes())?;
    if lines.body.kind() != MultiLineString {
        return refuse(format!("the text must be a MultiLineString, not a {}", lines.body.kind().name()));
    }
    build_area(&lines)
}

fn polygon_from_text(arguments: &Arguments<'_>) -> Outcome {
    match area_from_text(arguments)? {
        Some(area) if area.body.kind() != Polygon => {
            refuse("the lines enclose several polygons: use ST_BdMPolyFromText".into())
        }
        area => ok(area),
    }
}

fn multi_polygon_from_text(arguments: &Arguments<'_>) -> Outcome {
    ok(area_from_text(arguments)?.map(|area| {
        let polygons = area.body.primitives().into_iter().filter(|part| !part.is_empty()).cloned().collect();
        area.with_body(Body::Multi(MultiPolygon, polygons))
    }))
}

fn concave_hull(arguments: &Arguments<'_>) -> Outcome {
    let geometry = arguments.geometry(0)?;
    let hull = if is_polygonal(&geometry) { geos::concave_hull_of_polygons } else { geos::concave_hull };
    ok(hull(&geometry, arguments.float(1), arguments.boolean(2))?)
}

fn delaunay(arguments: &Arguments<'_>) -> Outcome {
    match arguments.integer(2) {
        flags @ (0 | 1) => ok(geos::delaunay(&arguments.geometry(0)?, arguments.float(1), flags == 1)?),
        flags => {
            refuse(format!("flags must be 0 for polygons or 1 for lines, not {flags}: there is no TIN type"))
        }
    }
}

fn voronoi(arguments: &Arguments<'_>, only_edges: bool) -> Outcome {
    if arguments.is_null(0) {
        return Ok(Output::Null);
    }
    if arguments.is_null(1) || arguments.float(1) < 0.0 {
        return refuse("the tolerance must be 0 or more".into());
    }
    let sites = flat(arguments, 0)?;
    // PostGIS extends the diagram to the single-precision box that it stores.
    let extent = if arguments.is_null(2) {
        sites.body.bounds()
    } else {
        let extend_to = arguments.geometry(2)?.body;
        if extend_to.is_empty() {
            return refuse("extend_to must not be empty".into());
        }
        extend_to.bounds().float_box()
    };
    if sites.body.paths().into_iter().flatten().count() < 2 {
        return ok(Geometry::flat(Body::empty(GeometryCollection)));
    }
    ok(geos::voronoi(&sites, &Geometry::rectangle(&extent), arguments.float(1), only_edges)?)
}

fn clip(arguments: &Arguments<'_>) -> Outcome {
    let geometry = arguments.geometry(0)?;
    if geometry.body.is_empty() {
        return ok(geometry);
    }
    let corners = arguments.corners(1)?;
    let window = Bounds::new(corners.min[0], corners.min[1], corners.max[0], corners.max[1]);
    let own = geometry.body.bounds().float_box();
    let is_inside = window.min.x < own.min.x
        && window.min.y < own.min.y
        && own.max.x < window.max.x
        && own.max.y < window.max.y;
    if is_inside {
        ok(geometry)
    } else if !window.intersects(&own) {
        ok(Geometry::flat(Body::empty(geometry.body.kind())))
    } else if window.width() > 0.0 && window.height() > 0.0 {
        ok(geos::clip(&geometry, &window)?)
    } else {
        Ok(Output::Null)
    }
}

fn subdivide(arguments: &Arguments<'_>) -> Outcome {
    let max_vertices = usize::try_from(arguments.integer(1)).unwrap_or(0);
    ok(Output::list(geos::subdivide(arguments.geometry(0)?, max_vertices, arguments.float(2))?))
}

fn random_points(arguments: &Arguments<'_>) -> Outcome {
    let Ok(count) = usize::try_from(arguments.integer(1)) else { return Ok(Output::Null) };
    let area = arguments.geometry(0)?;
    if !is_polygonal(&area) {
        return refuse(format!("it takes polygons, not a {}", area.body.kind().name()));
    }
    if count == 0 || area.body.is_empty() {
        return Ok(Output::Null);
    }
    ok(Some(geos::random_points(&area, count)?).filter(|points| !points.body.is_empty()))
}

pub(super) static ALL: &[Function] = &[
    Function::new(
        "ST_Boundary",
        &[GEOM],
        Kind::Geometry,
        "Returns the rings of polygons and the ends of lines.",
    )
    .row(|a| of(a, |g| g.with_body(g.body.boundary(g.dims))))
    .example("ST_Boundary('POLYGON((0 0,4 0,4 3,0 0))'::geometry)"),
    Function::new(
        "ST_Normalize",
        &[GEOM],
        Kind::Geometry,
        "Puts parts, rings and vertices in a canonical order.",
    )
    .geos(|a| ok(geos::normalize(&a.geometry(0)?)?))
    .example("ST_Normalize('POLYGON((4 0,4 3,0 0,4 0))'::geometry)"),
    Function::new(
        "ST_Polygonize",
        &[GEOMS],
        Kind::Geometry,
        "Collects the polygons that the lines of an array enclose.",
    )
    .geos(|a| polygonize(a.geometries(0)?))
    .compared(Comparison::Vertices)
    .partial()
    .example("ST_Polygonize(ARRAY['LINESTRING(0 0,4 0,4 3)'::geometry, 'LINESTRING(4 3,0 0)'::geometry])"),
    Function::new(
        "ST_Polygonize",
        &[GEOM],
        Kind::Geometry,
        "Collects the polygons that all lines enclose. Lines must meet at their ends.",
    )
    .aggregate(|rows| polygonize(rows.geometries()?))
    .with_geos()
    .compared(Comparison::Vertices)
    .partial()
    .example("ST_Polygonize(geom) FROM (VALUES ('LINESTRING(0 0,4 0,4 3,0 0)'::geometry)) t(geom)"),
    Function::new(
        "ST_BuildArea",
        &[GEOM],
        Kind::Geometry,
        "Returns the area that lines enclose, with inner rings as holes, or NULL.",
    )
    .geos(|a| ok(build_area(&a.geometry(0)?)?))
    .compared(Comparison::Vertices)
    .example("ST_BuildArea('MULTILINESTRING((0 0,9 0,9 9,0 0),(5 1,8 1,8 4,5 1))'::geometry)"),
    Function::new(
        "ST_BdPolyFromText",
        &[text("wkt"), SRID],
        Kind::Geometry,
        "Makes a polygon from the WKT of its rings, a multi-line.",
    )
    .geos(polygon_from_text)
    .example("ST_BdPolyFromText('MULTILINESTRING((0 0,4 0,4 3,0 0))', 4326)"),
    Function::new(
        "ST_BdMPolyFromText",
        &[text("wkt"), SRID],
        Kind::Geometry,
        "Makes a multi-polygon from the WKT of its rings, a multi-line.",
    )
    .geos(multi_polygon_from_text)
    .example("ST_BdMPolyFromText('MULTILINESTRING((0 0,4 0,4 3,0 0))', 4326)"),
    Function::new(
        "ST_ConcaveHull",
        &[
            parameter("param_geom", Kind::Geometry),
            float("param_pctconvex"),
            boolean("param_allow_holes").or_bool(false),
        ],
        Kind::Geometry,
        "Returns a polygon around a geometry, from the tightest at 0 to the convex hull at 1.",
    )
    .geos(concave_hull)
    .compared(Comparison::Vertices)
    .since_geos(12)
    .example("ST_ConcaveHull('MULTIPOINT(0 0,9 0,8 7,5 2,1 8)'::geometry, 0.3)"),
    Function::new(
        "ST_SimplifyPolygonHull",
        &[GEOM, float("vertex_fraction"), boolean("is_outer").or_bool(true)],
        Kind::Geometry,
        "Simplifies polygons to a fraction of their vertices, by only growing or only shrinking them.",
    )
    .geos(|a| ok(geos::polygon_hull(&a.geometry(0)?, a.float(1), a.boolean(2))?))
    .compared(Comparison::Vertices)
    .example("ST_SimplifyPolygonHull('POLYGON((0 0,9 0,8 7,5 2,1 8,0 0))'::geometry, 0.3)"),
    Function::new(
        "ST_DelaunayTriangles",
        &[G1, TOLERANCE, integer("flags").or(0.0)],
        Kind::Geometry,
        "Returns the Delaunay triangles of the vertices, or their edges if `flags` is 1.",
    )
    .geos(delaunay)
    .compared(Comparison::Vertices)
    .since_geos(12)
    .example("ST_DelaunayTriangles('MULTIPOINT(0 0,9 0,8 7,5 2)'::geometry)"),
    Function::new(
        "ST_TriangulatePolygon",
        &[G1],
        Kind::Geometry,
        "Cuts polygons into their constrained Delaunay triangles.",
    )
    .geos(|a| ok(geos::triangulate(&a.geometry(0)?)?))
    .compared(Comparison::Vertices)
    .example("ST_TriangulatePolygon('POLYGON((0 0,9 0,8 7,5 2,0 0))'::geometry)"),
    Function::new(
        "ST_VoronoiPolygons",
        &[G1, TOLERANCE, EXTEND_TO],
        Kind::Geometry,
        "Returns the Voronoi cell of each vertex. The cells cover at least the box of `extend_to`.",
    )
    .geos(|a| voronoi(a, false))
    .called_on_null()
    .compared(Comparison::Measures)
    .example("ST_VoronoiPolygons('MULTIPOINT(0 0,4 0,4 3)'::geometry)"),
    Function::new(
        "ST_VoronoiLines",
        &[G1, TOLERANCE, EXTEND_TO],
        Kind::Geometry,
        "Returns the edges between the Voronoi cells of the vertices.",
    )
    .geos(|a| voronoi(a, true))
    .called_on_null()
    .compared(Comparison::Vertices)
    .since_geos(12)
    .example("ST_VoronoiLines('MULTIPOINT(0 0,4 0,4 3)'::geometry)"),
    Function::new(
        "ST_OrientedEnvelope",
        &[GEOM],
        Kind::Geometry,
        "Returns the rectangle of least area, at any angle, that covers a geometry.",
    )
    .geos(|a| ok(geos::oriented_envelope(&flat(a, 0)?)?))
    .compared(Comparison::Measures)
    .since_geos(12)
    .example("ST_OrientedEnvelope('MULTIPOINT(0 0,4 4,3 5,0 1)'::geometry)"),
    Function::new(
        "ST_ClipByBox2D",
        &[GEOM, parameter("box", Kind::BOX2D)],
        Kind::Geometry,
        "Cuts a geometry to a box, faster than ST_Intersection. The result may be invalid.",
    )
    .geos(clip)
    .since_postgis(6)
    .example("ST_ClipByBox2D('LINESTRING(0 0,8 4)'::geometry, 'BOX(2 0,6 5)'::box2d)"),
    Function::new(
        "ST_Subdivide",
        &[GEOM, integer("maxvertices").or(256.0), float("gridsize").or(-1.0)],
        Kind::Set(&Kind::Geometry),
        "Cuts a geometry into pieces of at most `maxvertices` vertices, one in each row.",
    )
    .geos(subdivide)
    .compared(Comparison::Vertices)
    .since_geos(12)
    // GEOS estimates the Z of the corners of a cut, and 3.15 does so otherwise than 3.14.
    .except(&[Inputs::WithZ])
    .example("ST_Subdivide('POLYGON((0 0,9 0,8 7,5 2,1 8,0 0))'::geometry, 5)"),
    Function::new(
        "ST_WrapX",
        &[GEOM, float("wrap"), float("move")],
        Kind::Geometry,
        "Shifts by `move` what lies left of x = `wrap`, or right of it if `move` is negative.",
    )
    .geos(|a| ok(geos::wrap_x(a.geometry(0)?, a.float(1), a.float(2))?))
    .compared(Comparison::Vertices)
    .z_since_geos(12)
    .partial()
    .example("ST_WrapX('LINESTRING(0 0,4 0)'::geometry, 2.5, 360)"),
    Function::new(
        "ST_GeneratePoints",
        &[parameter("area", Kind::Geometry), integer("npoints")],
        Kind::Geometry,
        "Returns random points within polygons, which differ in each call.",
    )
    .geos(random_points)
    .volatile()
    .compared(Comparison::Never)
    .example("ST_GeneratePoints(ST_MakeEnvelope(0, 0, 4, 3), 5)"),
];
