//! Keeping from the server the geometry for which it crashes or answers wrongly.
//!
//! | Geometry | Fault | Guard |
//! |---|---|---|
//! | a multi-geometry with an `EMPTY` member | crashes predicates in PostGIS 3.3 and 3.6; wrong distances | tests drop the member, and GEOS's other functions decline |
//! | a collection with an `EMPTY` member | the same | declines |
//! | any other collection | each GEOS misjudges some; before PostGIS 3.5, wrong distances | predicates decline, and distances take its union |
//! | a polygon with a ring that touches another between two vertices | from GEOS 3.13 on, wrong predicates with what runs along that edge | declines |
//! | geometry with Z | before GEOS 3.12, overlays and some others give another Z | declines |
//! | lines or polygons on opposite sides of the globe | the distance 0 | declines |
//!
//! A statement that declines fails, and the query is planned again with the exact test in this process.

use kelir_geometry::{Metric, Predicate};
use kelir_platform_postgis::{Generator, PostGis, Shapes, Sql, Value};

use crate::functions::{Function, OnGeography, Role};

/// Earlier versions mismeasure a nested collection, and their GEOS does not take a collection as the union of
/// its members.
const POSTGIS_HANDLES_COLLECTIONS: (u32, u32) = (3, 5);

/// Earlier versions give no planar distance to a geometry whose first member is empty.
const POSTGIS_MEASURES_EMPTY_MEMBERS: (u32, u32) = (3, 6);

/// From here on `ST_CollectionExtract` finds the type of the members by itself.
const POSTGIS_EXTRACTS_ANY_TYPE: (u32, u32) = (3, 1);

/// From here on predicates use RelateNG, which does not node a polygon's rings with each other.
const GEOS_HAS_RELATE_NG: (u32, u32) = (3, 13);

/// Earlier versions give these functions another Z, or print one.
const GEOS_KEEPS_HEIGHTS: (u32, u32) = (3, 12);
const CHANGED_IN_HEIGHTS: [&str; 6] = [
    "ST_PointOnSurface",
    "ST_Intersection",
    "ST_Union",
    "ST_Difference",
    "ST_SymDifference",
    "ST_IsValidReason",
];

/// Earlier versions give another symmetric difference with a collection.
const GEOS_OVERLAYS_BY_DIMENSION: (u32, u32) = (3, 12);

const IS_COLLECTION: &str = "ST_GeometryType({0}) = 'ST_GeometryCollection'";

/// Noding adds an edge only where a vertex lies inside one. The cheaper tests come first.
const HAS_TOUCHING_RINGS: &str = "CASE WHEN ST_GeometryType({0}) NOT IN ('ST_Polygon', 'ST_MultiPolygon') THEN false \
     WHEN ST_NRings({0}) < 2 THEN false WHEN ST_IsSimple(ST_Boundary(ST_CollectionExtract({0}))) THEN false \
     ELSE (SELECT ST_NPoints(noded) - ST_NumGeometries(noded) <> ST_NPoints(rings) - ST_NumGeometries(rings) \
     FROM ST_RemoveRepeatedPoints(ST_Boundary(ST_CollectionExtract({0}))) rings, ST_UnaryUnion(rings) noded) END";

#[derive(Clone, Copy, PartialEq)]
enum Collections {
    Decline,
    /// As `Decline`, but also an empty one, whose type would show in the result.
    DeclineAll,
    /// Only those with an empty member are declined.
    Keep,
    /// As `Keep`, and the others are replaced by their union.
    Unite,
}

/// What an operand needs before a function may have it.
#[derive(Clone, Copy)]
pub(super) struct Guard {
    collections: Collections,
    /// Whether an empty member of a multi-geometry cannot change the result. If it can, it is declined.
    drops_empty_members: bool,
    declines_touching_rings: bool,
    declines_heights: bool,
}

impl Guard {
    /// For a function that GEOS computes and that is no test, such as an overlay.
    pub const FOR_GEOS: Self = Self {
        collections: Collections::Keep,
        drops_empty_members: false,
        declines_touching_rings: false,
        declines_heights: false,
    };

    /// For the operator `<->`.
    pub const FOR_ORDERING: Self = Self { collections: Collections::Decline, ..Self::FOR_GEOS };

    /// For the function or the aggregate `name`, which GEOS computes.
    pub fn for_geos(name: &str, server: &PostGis) -> Self {
        let declines_heights =
            server.geos_version() < GEOS_KEEPS_HEIGHTS && CHANGED_IN_HEIGHTS.contains(&name);
        let differs_on_collections =
            server.geos_version() < GEOS_OVERLAYS_BY_DIMENSION && name == "ST_SymDifference";
        let collections = if differs_on_collections { Collections::DeclineAll } else { Collections::Keep };
        Self { collections, declines_heights, ..Self::FOR_GEOS }
    }

    /// `None` if the server can take any geometry there. `operands` are the call's geometries.
    pub fn of(function: &Function, operands: &[Shapes], server: &PostGis) -> Option<Self> {
        let is_old = server.version() < POSTGIS_HANDLES_COLLECTIONS;
        let for_test = |collections| Self { collections, drops_empty_members: true, ..Self::FOR_GEOS };
        Some(match function.role {
            Role::Plain if function.needs_geos => Self::for_geos(function.name, server),
            Role::Plain | Role::Boxes(_) => return None,
            // An old GEOS overlooks the points of a collection once it has prepared the other geometry.
            Role::Predicate(Predicate::Intersects | Predicate::Disjoint) => {
                for_test(if is_old { Collections::Decline } else { Collections::Keep })
            }
            Role::Predicate(_) => Self {
                declines_touching_rings: server.geos_version() >= GEOS_HAS_RELATE_NG
                    && operands.iter().all(|shapes| shapes.edges),
                ..for_test(Collections::Decline)
            },
            _ if is_old && function.on_geography != OnGeography::Native => for_test(Collections::Unite),
            _ => for_test(Collections::Keep),
        })
    }

    pub fn is_needed_for(self, shapes: Shapes) -> bool {
        shapes.collections
            || shapes.empty_members
            || (shapes.several_rings && self.declines_touching_rings)
            || (shapes.heights && self.declines_heights)
    }

    /// `value` as geometry with this SRID that needs no further guard. `None` if the guard could decline,
    /// and the server has declined this query before.
    pub fn apply(self, value: &Value, srid: i32, generator: Generator<'_>) -> Option<Value> {
        let shapes = value.shapes();
        let geometry = value.to_geometry(srid);
        if !self.is_needed_for(shapes) {
            return Some(Value::geometry(geometry, srid, shapes));
        }
        let checks_rings = shapes.several_rings && self.declines_touching_rings;
        let may_decline = shapes.collections || checks_rings || !self.drops_empty_members;
        if (may_decline && generator.was_declined())
            || generator.postgis().version() < POSTGIS_EXTRACTS_ANY_TYPE
        {
            return None;
        }

        let mut cases = Vec::new();
        if checks_rings {
            let failure = Value::declining("cannot reliably relate a polygon whose rings touch");
            cases.push(format!("WHEN {HAS_TOUCHING_RINGS} THEN {failure}"));
        }
        if shapes.heights && self.declines_heights {
            let failure = Value::declining("has a GEOS that is too old to carry Z along");
            cases.push(format!("WHEN ST_Zmflag({{0}}) >= 2 THEN {failure}"));
        }
        // This reads only the geometry's header.
        cases.push("WHEN NOT ST_IsCollection({0}) THEN {0}".to_owned());
        if shapes.collections {
            cases.push(format!("WHEN {IS_COLLECTION} THEN {}", self.for_collection()));
        }
        let sql = Sql::naming_once(
            &format!("CASE {} ELSE {} END", cases.join(" "), self.for_multi()),
            &[&geometry],
        );
        Some(Value::geometry(if may_decline { sql.declinable() } else { sql }, srid, shapes.trusted()))
    }

    fn for_collection(self) -> String {
        let refusal = Value::declining("cannot safely take a collection with an empty member");
        let without_empty_members = |result: &str| {
            format!("CASE WHEN ST_AsText({{0}}) ~ '[(].*EMPTY' THEN {refusal} ELSE {result} END")
        };
        match self.collections {
            Collections::Keep => without_empty_members("{0}"),
            Collections::Unite => without_empty_members("ST_UnaryUnion({0})"),
            Collections::DeclineAll => Value::declining("has a GEOS that overlays a collection otherwise"),
            Collections::Decline => format!(
                "CASE WHEN ST_IsEmpty({{0}}) THEN ST_CollectionExtract({{0}}, 1) ELSE {} END",
                Value::declining("cannot reliably relate a geometry collection")
            ),
        }
    }

    fn for_multi(self) -> String {
        if self.drops_empty_members {
            return "ST_CollectionExtract({0})".to_owned();
        }
        format!(
            "CASE WHEN CASE WHEN ST_IsEmpty({{0}}) THEN ST_AsText({{0}}) ~ '[(]' \
             ELSE ST_NumGeometries({{0}}) <> ST_NumGeometries(ST_CollectionExtract({{0}})) END THEN {} ELSE {{0}} END",
            Value::declining("cannot safely take a multi-geometry with an empty member")
        )
    }
}

/// Whether `<->` could give a wrong distance for one of `shapes`.
pub(super) fn may_be_misordered(shapes: Shapes, is_planar: bool, server: &PostGis) -> bool {
    let version = server.version();
    if is_planar {
        (shapes.collections && version < POSTGIS_HANDLES_COLLECTIONS)
            || (shapes.empty_members && version < POSTGIS_MEASURES_EMPTY_MEMBERS)
    } else {
        shapes.empty_members
    }
}

/// Whether GEOS could fail on a pair of invalid geometries, where Kelir's kernels never do.
pub(super) fn may_fail_on_invalid(role: Role, operands: &[Shapes]) -> bool {
    use Predicate::{Contains, CoveredBy, Covers, Intersects, Within};
    match role {
        // PostGIS locates points in a polygon without GEOS.
        Role::Predicate(Intersects | Contains | Within | Covers | CoveredBy) => {
            operands.iter().all(|shapes| shapes.edges)
        }
        Role::Predicate(_) => true,
        _ => false,
    }
}

/// Whether the server could take two edges on opposite sides of the globe for crossing, and give the distance 0.
pub(super) fn may_meet_at_antipodes(metric: Metric, operands: &[Shapes]) -> bool {
    metric != Metric::Planar && operands.iter().all(|shapes| shapes.edges)
}

/// The `distance` between two geographies, declined if it is 0 although their boxes are apart.
pub(super) fn checked_distance(distance: &Sql, [a, b]: [&Sql; 2], generator: Generator<'_>) -> Option<Sql> {
    if generator.was_declined() {
        return None;
    }
    let failure = Value::declining("mismeasures shapes on opposite sides of the globe")
        .replace("{0}", "({1})::geometry");
    let template =
        format!("CASE WHEN {{0}} = 0 AND NOT {{1}} && {{2}} THEN ST_SRID({failure}) ELSE {{0}} END");
    Some(Sql::naming_once(&template, &[distance, a, b]).declinable())
}
