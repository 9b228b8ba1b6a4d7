//! How PostGIS spells each function. A function with no entry here never runs on the server.
//!
//! These are left out on purpose:
//!
//! | Function | Why |
//! |---|---|
//! | `ST_Transform` | The server's PROJ may choose another transformation between two datums. The dialect writes the calls that stay on one. |
//! | `ST_Relate` | The server's matrix can be wrong. The module `relate` writes it, and `ST_ContainsProperly`, behind further guards. |
//! | `ST_AsGeoJSON` | PostGIS refuses nested collections, and writes invalid JSON for an empty member. |
//! | `ST_Dump` and its kin | They give a list of structs here, and a set of rows there. |
//! | `ST_KNN` | PostGIS has no such function. The join is written as a lateral subquery. |
//! | the aggregate `ST_MakeLine` | Its result depends on `ORDER BY`, which a template does not carry. |

use kelir_platform_postgis::{Shapes, Sql};

use crate::functions::FunctionId as Id;

/// A major and a minor version of PostGIS.
type Version = (u32, u32);

/// The oldest supported version, which also stands for all before it.
const V3_0: Version = (3, 0);
const V3_1: Version = (3, 1);

#[derive(Clone, Copy)]
pub(super) struct FunctionSpelling {
    function: Id,
    /// The first version that has everything that the SQL calls.
    since: Version,
    /// SQL with `{N}` for each argument. An aggregate has `{0}` for its geometry and `{1}` for its `FILTER`
    /// clause. `None` is a call of the same name with the same arguments.
    template: Option<&'static str>,
    /// What a geometry result may hold. Narrower shapes spare the calls around it their guards.
    pub result_shapes: Shapes,
    /// Whether a curve has the same outcome as its linear form, so that its operands need not be linearized.
    pub takes_curves: bool,
}

impl FunctionSpelling {
    /// The spelling of `function`, if a server of this version has one.
    pub fn find(function: Id, version: Version) -> Option<&'static Self> {
        SPELLINGS.iter().find(|spelling| spelling.function == function && spelling.since <= version)
    }

    pub fn scalar_call(&self, arguments: &[Sql]) -> Sql {
        match self.template {
            Some(template) => Sql::naming_once(template, &Vec::from_iter(arguments)),
            None => {
                let list = Sql::joined(arguments.iter().cloned(), ", ");
                Sql::fill(&format!("{}({{0}})", self.function.name()), &[&list])
            }
        }
    }

    pub fn aggregate_call(&self, geometry: &Sql, filter: &Sql) -> Sql {
        match self.template {
            Some(template) => Sql::fill(template, &[geometry, filter]),
            None => Sql::fill(&format!("{}({{0}}){{1}}", self.function.name()), &[geometry, filter]),
        }
    }

    const fn returning(self, result_shapes: Shapes) -> Self {
        Self { result_shapes, ..self }
    }

    const fn taking_curves(self) -> Self {
        Self { takes_curves: true, ..self }
    }
}

const fn same_name(function: Id, since: Version) -> FunctionSpelling {
    FunctionSpelling { function, since, template: None, result_shapes: Shapes::ANY, takes_curves: false }
}

const fn template(function: Id, since: Version, sql: &'static str) -> FunctionSpelling {
    FunctionSpelling { template: Some(sql), ..same_name(function, since) }
}

/// A call of `ST_Buffer` that refuses a NaN or infinite radius, which crashes PostGIS 3.3.
macro_rules! finite_buffer {
    () => {
        "ST_Buffer({0}, CASE WHEN abs({1}) < 'Infinity'::float8 THEN {1} ELSE \
         ('the radius of ST_Buffer must be finite, but is ' || {1})::int4 END, {2})"
    };
}

static SPELLINGS: &[FunctionSpelling] = &[
    // Constructors and outputs
    template(Id::scalar("ST_Point", 3), V3_0, "ST_MakePoint({0}, {1})").returning(Shapes::POINT),
    template(Id::scalar("ST_PointZ", 4), V3_0, "ST_MakePoint({0}, {1}, {2})").returning(Shapes::POINT),
    template(Id::scalar("ST_PointM", 4), V3_0, "ST_MakePointM({0}, {1}, {2})").returning(Shapes::POINT),
    template(Id::scalar("ST_PointZM", 5), V3_0, "ST_MakePoint({0}, {1}, {2}, {3})").returning(Shapes::POINT),
    same_name(Id::scalar("ST_MakePoint", 2), V3_0).returning(Shapes::POINT),
    same_name(Id::scalar("ST_MakePoint", 3), V3_0).returning(Shapes::POINT),
    same_name(Id::scalar("ST_MakePoint", 4), V3_0).returning(Shapes::POINT),
    template(Id::scalar("ST_MakeEnvelope", 5), V3_0, "ST_MakeEnvelope({0}, {1}, {2}, {3})")
        .returning(Shapes::SIMPLE),
    same_name(Id::scalar("ST_MakeLine", 2), V3_0),
    same_name(Id::scalar("ST_MakePolygon", 1), V3_0),
    same_name(Id::scalar("ST_Collect", 2), V3_0),
    // A failing cast is the only way for the server to refuse a value.
    template(
        Id::scalar("ST_GeomFromText", 3),
        V3_0,
        "ST_SetSRID({0}::geometry, CASE WHEN {2} < 0 OR ST_SRID({0}::geometry) IN (0, {2}) THEN 0 ELSE \
         ('a value is not in the CRS of its column: declare that with ST_SetSRID; its SRID is ' || \
         ST_SRID({0}::geometry))::int4 END)",
    ),
    template(
        Id::scalar("ST_GeomFromWKB", 3),
        V3_0,
        "ST_SetSRID(ST_GeomFromEWKB({0}), CASE WHEN {2} < 0 OR \
         ST_SRID(ST_GeomFromEWKB({0})) IN (0, {2}) THEN 0 ELSE \
         ('a value is not in the CRS of its column: declare that with ST_SetSRID; its SRID is ' || \
         ST_SRID(ST_GeomFromEWKB({0})))::int4 END)",
    ),
    // The server gives the SRID 0 both to CRS84 and to a name that it does not know, so the name is matched.
    template(
        Id::scalar("ST_GeomFromGeoJSON", 2),
        V3_0,
        "ST_SetSRID(ST_GeomFromGeoJSON({0}), CASE WHEN {1} < 0 OR \
         btrim(coalesce({0}::json->'crs'->'properties'->>'name', \
         'EPSG:' || ({0}::json->'crs'->'properties'->>'code'), 'CRS84')) ~* \
         ('(^|[:/])(EPSG|ESRI|SRID)([:/].*)?[:/]' || {1} || '$' || \
         CASE WHEN {1} = 4326 THEN '|(^|[:/])CRS84$|^CRS:84$' ELSE '' END) THEN 0 ELSE \
         ('a value is not in the CRS of its column: declare that with ST_SetSRID; it is ' || \
         left({0}, 200))::int4 END)",
    ),
    template(Id::scalar("ST_GeomFromGeoHash", 2), V3_0, "ST_SetSRID(ST_GeomFromGeoHash({0}, {1}), 0)"),
    template(Id::scalar("ST_PointFromGeoHash", 2), V3_0, "ST_SetSRID(ST_PointFromGeoHash({0}, {1}), 0)"),
    same_name(Id::scalar("ST_AsText", 2), V3_0),
    // The argument for the number of decimals is new in 3.1.
    template(Id::scalar("ST_AsEWKT", 3), V3_1, "ST_AsEWKT(ST_SetSRID({0}, {2}), {1})"),
    template(Id::scalar("ST_AsBinary", 1), V3_0, "ST_AsBinary({0}, 'NDR')"),
    template(Id::scalar("ST_AsEWKB", 2), V3_0, "ST_AsEWKB(ST_SetSRID({0}, {1}), 'NDR')"),
    template(Id::scalar("ST_AsHEXEWKB", 2), V3_0, "ST_AsHEXEWKB(ST_SetSRID({0}, {1}), 'NDR')"),
    same_name(Id::scalar("ST_GeoHash", 2), V3_0),
    // Accessors
    same_name(Id::scalar("ST_X", 1), V3_0).taking_curves(),
    same_name(Id::scalar("ST_Y", 1), V3_0).taking_curves(),
    same_name(Id::scalar("ST_Z", 1), V3_0).taking_curves(),
    same_name(Id::scalar("ST_M", 1), V3_0).taking_curves(),
    same_name(Id::scalar("ST_XMin", 1), V3_0),
    same_name(Id::scalar("ST_XMax", 1), V3_0),
    same_name(Id::scalar("ST_YMin", 1), V3_0),
    same_name(Id::scalar("ST_YMax", 1), V3_0),
    same_name(Id::scalar("ST_ZMin", 1), V3_0),
    same_name(Id::scalar("ST_ZMax", 1), V3_0),
    template(Id::scalar("ST_SRID", 2), V3_0, "CASE WHEN {0} IS NOT NULL THEN {1} END").taking_curves(),
    template(Id::scalar("ST_SetSRID", 2), V3_0, "CASE WHEN {1} IS NOT NULL THEN {0} END"),
    same_name(Id::scalar("ST_GeometryType", 1), V3_0),
    same_name(Id::scalar("GeometryType", 1), V3_0),
    same_name(Id::scalar("ST_Dimension", 1), V3_0),
    same_name(Id::scalar("ST_NDims", 1), V3_0).taking_curves(),
    same_name(Id::scalar("ST_NPoints", 1), V3_0),
    same_name(Id::scalar("ST_NRings", 1), V3_0),
    same_name(Id::scalar("ST_NumGeometries", 1), V3_0),
    template(
        Id::scalar("ST_GeometryN", 2),
        V3_0,
        "CASE WHEN NOT ST_IsEmpty({0}) THEN ST_GeometryN({0}, {1}) END",
    ),
    same_name(Id::scalar("ST_NumPoints", 1), V3_0),
    same_name(Id::scalar("ST_PointN", 2), V3_0),
    same_name(Id::scalar("ST_StartPoint", 1), V3_0),
    same_name(Id::scalar("ST_EndPoint", 1), V3_0),
    same_name(Id::scalar("ST_ExteriorRing", 1), V3_0),
    same_name(Id::scalar("ST_NumInteriorRings", 1), V3_0),
    same_name(Id::scalar("ST_InteriorRingN", 2), V3_0),
    same_name(Id::scalar("ST_Points", 1), V3_0),
    same_name(Id::scalar("ST_IsEmpty", 1), V3_0).taking_curves(),
    same_name(Id::scalar("ST_IsClosed", 1), V3_0),
    same_name(Id::scalar("ST_IsCollection", 1), V3_0),
    same_name(Id::scalar("ST_IsSimple", 1), V3_0),
    same_name(Id::scalar("ST_IsValid", 1), V3_0),
    same_name(Id::scalar("ST_IsValidReason", 1), V3_0),
    // Relations
    same_name(Id::scalar("ST_Intersects", 2), V3_0),
    same_name(Id::scalar("ST_Contains", 2), V3_0),
    same_name(Id::scalar("ST_Within", 2), V3_0),
    same_name(Id::scalar("ST_Covers", 2), V3_0),
    same_name(Id::scalar("ST_CoveredBy", 2), V3_0),
    same_name(Id::scalar("ST_Touches", 2), V3_0),
    same_name(Id::scalar("ST_Crosses", 2), V3_0),
    same_name(Id::scalar("ST_Overlaps", 2), V3_0),
    same_name(Id::scalar("ST_Equals", 2), V3_0),
    // The server refuses a negative limit in a column only for the pairs that it happens to test.
    template(
        Id::scalar("ST_DWithin", 3),
        V3_0,
        "(ST_DWithin({0}, {1}, abs({2})) AND {2} >= 0 AND {2} <> 'NaN')",
    ),
    template(
        Id::scalar("ST_DWithinSphere", 3),
        V3_0,
        "(ST_DWithin({0}, {1}, abs({2}), false) AND {2} >= 0 AND {2} <> 'NaN')",
    ),
    // PostGIS 3.3 loses polygons under a limit such as 1e100. No distance on the globe reaches 3e7 metres.
    template(
        Id::scalar("ST_DWithinSpheroid", 3),
        V3_0,
        "(ST_DWithin({0}, {1}, CASE WHEN abs({2}) > 3e7 THEN 3e7 ELSE abs({2}) END, true) \
         AND {2} >= 0 AND {2} <> 'NaN')",
    ),
    template(Id::geography("ST_Intersects", 3), V3_0, "ST_DWithin({0}, {1}, {2}, false)"),
    // The server's own ST_Covers leaves out a point on the boundary of a hole.
    template(
        Id::geography("ST_Covers", 2),
        V3_0,
        "(ST_DWithin({0}, {1}, 0, false) AND \
         CASE WHEN ST_GeometryType({1}::geometry) = 'ST_Point' THEN true ELSE ST_Covers({0}, {1}) END)",
    ),
    template(
        Id::geography("ST_CoveredBy", 2),
        V3_0,
        "(ST_DWithin({0}, {1}, 0, false) AND \
         CASE WHEN ST_GeometryType({0}::geometry) = 'ST_Point' THEN true ELSE ST_CoveredBy({0}, {1}) END)",
    ),
    // Measures
    same_name(Id::scalar("ST_Distance", 2), V3_0),
    template(Id::scalar("ST_DistanceSphere", 2), V3_0, "ST_Distance({0}, {1}, false)"),
    template(Id::scalar("ST_DistanceSpheroid", 2), V3_0, "ST_Distance({0}, {1}, true)"),
    same_name(Id::scalar("ST_HausdorffDistance", 2), V3_0),
    same_name(Id::scalar("ST_Area", 1), V3_0),
    template(Id::geography("ST_Area", 1), V3_0, "ST_Area({0})"),
    same_name(Id::scalar("ST_Length", 1), V3_0),
    same_name(Id::geography("ST_Length", 1), V3_0),
    same_name(Id::scalar("ST_Perimeter", 1), V3_0),
    same_name(Id::geography("ST_Perimeter", 1), V3_0),
    template(
        Id::scalar("ST_Azimuth", 2),
        V3_0,
        "CASE WHEN NOT (ST_IsEmpty({0}) OR ST_IsEmpty({1})) THEN ST_Azimuth({0}, {1}) END",
    )
    .taking_curves(),
    template(
        Id::scalar("ST_LineLocatePoint", 2),
        V3_0,
        "CASE WHEN NOT ST_IsEmpty({1}) THEN ST_LineLocatePoint({0}, {1}) END",
    ),
    // Processing
    same_name(Id::scalar("ST_Centroid", 1), V3_0).returning(Shapes::POINT),
    same_name(Id::scalar("ST_PointOnSurface", 1), V3_0),
    same_name(Id::scalar("ST_Envelope", 1), V3_0),
    same_name(Id::scalar("ST_Expand", 2), V3_0),
    same_name(Id::scalar("ST_ConvexHull", 1), V3_0),
    same_name(Id::scalar("ST_Simplify", 2), V3_0),
    same_name(Id::scalar("ST_SimplifyPreserveTopology", 2), V3_0),
    same_name(Id::scalar("ST_Translate", 3), V3_0),
    same_name(Id::scalar("ST_Scale", 3), V3_0),
    same_name(Id::scalar("ST_Rotate", 4), V3_0),
    same_name(Id::scalar("ST_Affine", 7), V3_0),
    same_name(Id::scalar("ST_FlipCoordinates", 1), V3_0),
    same_name(Id::scalar("ST_Reverse", 1), V3_0),
    same_name(Id::scalar("ST_Force2D", 1), V3_0),
    same_name(Id::scalar("ST_Force3D", 1), V3_0),
    same_name(Id::scalar("ST_Force3D", 2), V3_1),
    same_name(Id::scalar("ST_Force3DM", 2), V3_1),
    same_name(Id::scalar("ST_Force4D", 3), V3_1),
    same_name(Id::scalar("ST_ForcePolygonCW", 1), V3_0),
    same_name(Id::scalar("ST_IsPolygonCW", 1), V3_0),
    same_name(Id::scalar("ST_IsPolygonCCW", 1), V3_0),
    same_name(Id::scalar("ST_SnapToGrid", 2), V3_0),
    same_name(Id::scalar("ST_SnapToGrid", 3), V3_0),
    same_name(Id::scalar("ST_SnapToGrid", 5), V3_0),
    same_name(Id::scalar("ST_Translate", 4), V3_0),
    same_name(Id::scalar("ST_ShiftLongitude", 1), V3_0),
    same_name(Id::scalar("ST_3DLength", 1), V3_0),
    same_name(Id::scalar("ST_Multi", 1), V3_0),
    same_name(Id::scalar("ST_CollectionExtract", 2), V3_0),
    same_name(Id::scalar("ST_LineInterpolatePoint", 2), V3_0),
    same_name(Id::scalar("ST_LineSubstring", 3), V3_0),
    same_name(Id::scalar("ST_Segmentize", 2), V3_0),
    same_name(Id::scalar("ST_MakeValid", 1), V3_0),
    template(Id::scalar("ST_Buffer", 3), V3_0, finite_buffer!()).returning(Shapes::AREA),
    template(Id::geography("ST_Buffer", 3), V3_0, concat!("ST_SetSRID(", finite_buffer!(), "::geometry, 0)")),
    same_name(Id::scalar("ST_Intersection", 2), V3_0),
    same_name(Id::scalar("ST_Union", 2), V3_0),
    same_name(Id::scalar("ST_Difference", 2), V3_0),
    same_name(Id::scalar("ST_SymDifference", 2), V3_0),
    same_name(Id::scalar("ST_UnaryUnion", 1), V3_0),
    template(Id::scalar("ST_Buffer", 3).overload(1), V3_0, finite_buffer!()).returning(Shapes::AREA),
    same_name(Id::scalar("ST_IsRing", 1), V3_0),
    same_name(Id::scalar("ST_MinimumBoundingCircle", 2), V3_0),
    // Before 3.2, GEOS computed the boundary, which dropped M and refused collections.
    same_name(Id::scalar("ST_Boundary", 1), (3, 2)),
    // Operators. `<->` is bound to a distance function.
    template(Id::scalar("geometry_overlaps", 2), V3_0, "({0} && {1})"),
    template(Id::scalar("geometry_contains", 2), V3_0, "({0} ~ {1})"),
    template(Id::scalar("geometry_within", 2), V3_0, "({0} @ {1})"),
    template(Id::scalar("geometry_same", 2), V3_0, "({0} ~= {1})"),
    template(Id::scalar("geometry_overlaps_nd", 2), V3_0, "({0} &&& {1})"),
    template(Id::scalar("geometry_left", 2), V3_0, "({0} << {1})"),
    template(Id::scalar("geometry_right", 2), V3_0, "({0} >> {1})"),
    template(Id::scalar("geometry_below", 2), V3_0, "({0} <<| {1})"),
    template(Id::scalar("geometry_above", 2), V3_0, "({0} |>> {1})"),
    template(Id::scalar("geometry_overleft", 2), V3_0, "({0} &< {1})"),
    template(Id::scalar("geometry_overright", 2), V3_0, "({0} &> {1})"),
    template(Id::scalar("geometry_overbelow", 2), V3_0, "({0} &<| {1})"),
    template(Id::scalar("geometry_overabove", 2), V3_0, "({0} |&> {1})"),
    template(Id::scalar("geometry_distance_box", 2), V3_0, "({0} <#> {1})"),
    // Aggregates
    same_name(Id::aggregate("ST_Collect"), V3_0),
    same_name(Id::aggregate("ST_Union"), V3_0),
    template(Id::aggregate("ST_Extent"), V3_0, "(ST_Extent({0}){1})::geometry"),
];

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;

    #[test]
    fn each_entry_names_a_declared_function_once() {
        let mut unspelt: HashSet<Id> = Id::all().collect();
        for spelling in SPELLINGS {
            assert!(unspelt.remove(&spelling.function), "{:?} is undeclared or repeated", spelling.function);
        }
    }

    #[test]
    fn a_server_gets_only_the_functions_that_its_version_has() {
        let as_ewkt = Id::scalar("ST_AsEWKT", 3);
        assert!(FunctionSpelling::find(as_ewkt, (3, 0)).is_none());
        assert!(FunctionSpelling::find(as_ewkt, (3, 1)).is_some());
        assert!(FunctionSpelling::find(Id::scalar("ST_Transform", 3), (3, 6)).is_none());
    }
}
