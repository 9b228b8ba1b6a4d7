//! Tracks which kinds of geometry an expression can give, since some server versions are faulty for some
//! kinds.

use kelir_geometry::{Body, Geometry, Kind};

/// The kinds of geometry that an expression may give. The fewer, the fewer guards it needs.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct Shapes {
    /// Lines or polygons, and not only points.
    pub edges: bool,
    /// A polygon with holes, or several polygons.
    pub several_rings: bool,
    /// A multi-geometry or a collection with an `EMPTY` member.
    pub empty_members: bool,
    /// A `GEOMETRYCOLLECTION`.
    pub collections: bool,
    /// Vertices with Z.
    pub heights: bool,
}

impl Shapes {
    /// Anything.
    pub const ANY: Self =
        Self { edges: true, several_rings: true, empty_members: true, collections: true, heights: true };

    /// Single points.
    pub const POINT: Self =
        Self { edges: false, several_rings: false, empty_members: false, collections: false, heights: true };

    /// A single point, line or polygon with no hole.
    pub const SIMPLE: Self = Self { edges: true, ..Self::POINT };

    /// Polygons and multipolygons with no empty member.
    pub const AREA: Self = Self { several_rings: true, ..Self::SIMPLE };

    /// The shapes of a column whose declared type is `name`, such as `MultiPolygonZ`.
    pub(crate) fn of_declared_type(name: &str) -> Self {
        let shapes = match name.trim_end_matches(['Z', 'M']) {
            "Point" => Self::POINT,
            "LineString" => Self::SIMPLE,
            "Polygon" => Self::AREA,
            "MultiPoint" => Self { empty_members: true, ..Self::POINT },
            "MultiLineString" => Self { empty_members: true, ..Self::SIMPLE },
            "MultiPolygon" => Self { empty_members: true, ..Self::AREA },
            // This is also what a column with no declared type says, which may hold Z.
            _ => return Self::ANY,
        };
        Self { heights: name.contains('Z'), ..shapes }
    }

    /// The shapes of a constant.
    pub(crate) fn of_constant(geometry: &Geometry) -> Self {
        let body = &geometry.body;
        if body.kind() == Kind::GeometryCollection {
            return Self::ANY;
        }
        let is_puntal = matches!(body.kind(), Kind::Point | Kind::MultiPoint);
        let is_polygonal = matches!(body.kind(), Kind::Polygon | Kind::MultiPolygon);
        Self {
            edges: !is_puntal,
            several_rings: is_polygonal && body.paths().len() > 1,
            empty_members: matches!(body, Body::Multi(_, members) if members.iter().any(Body::is_empty)),
            collections: false,
            heights: geometry.dims.z,
        }
    }

    /// The shapes that remain possible after a guard has accepted the value.
    pub fn trusted(self) -> Self {
        Self { edges: self.edges, heights: false, ..Self::POINT }
    }

    /// The union of both sets of shapes.
    pub fn or(self, other: Self) -> Self {
        Self {
            edges: self.edges || other.edges,
            several_rings: self.several_rings || other.several_rings,
            empty_members: self.empty_members || other.empty_members,
            collections: self.collections || other.collections,
            heights: self.heights || other.heights,
        }
    }
}
