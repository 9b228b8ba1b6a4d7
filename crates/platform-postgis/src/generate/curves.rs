//! SQL that gives a curve on the server the linear form that Kelir reads it in.
//!
//! A curve's box holds that of its linear form, so the bare column still serves to search an index.

/// Whether the values of an expression can be curves.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum Curves {
    #[default]
    None,
    /// Its type allows them.
    Possible,
    /// Its type is a curve or a surface, such as `MultiSurface`.
    Declared,
    /// It is a column in which arcs were found, and its scan warns of them.
    Found,
}

/// This reads only the geometry's header.
fn is_linear(geometry: &str) -> String {
    format!(
        "ST_GeometryType({geometry}) IN ('ST_Point', 'ST_Polygon', 'ST_MultiPolygon', 'ST_LineString', \
         'ST_MultiLineString', 'ST_MultiPoint')"
    )
}

pub(crate) fn has_arcs(geometry: &str) -> String {
    format!("CASE WHEN {} THEN false ELSE ST_HasArc({geometry}) END", is_linear(geometry))
}

impl Curves {
    /// A template that makes `{0}` linear. `ST_ForceSFS` gives the vertices of `ST_CurveToLine`, and also converts
    /// surfaces.
    pub(super) fn linearized(self) -> String {
        let is_linear = is_linear("{0}");
        match self {
            Self::None => "{0}".to_owned(),
            // Short enough for a guard to repeat it with no subquery, which would rule out a parallel plan.
            Self::Possible => format!("CASE WHEN {is_linear} THEN {{0}} ELSE ST_ForceSFS({{0}}) END"),
            // The function fails on these two types when they are empty.
            Self::Declared | Self::Found => format!(
                "CASE WHEN {is_linear} THEN {{0}} \
                 WHEN ST_GeometryType({{0}}) IN ('ST_CurvePolygon', 'ST_Triangle') AND ST_IsEmpty({{0}}) \
                 THEN ST_SetSRID('POLYGON EMPTY'::geometry, ST_SRID({{0}})) ELSE ST_ForceSFS({{0}}) END"
            ),
        }
    }
}
