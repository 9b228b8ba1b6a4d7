//! What the tests need to know to compare each declared function with PostGIS.

use super::{Form, Function, Kind, OnGeography, table};

/// How closely a function's result follows PostGIS's.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Comparison {
    /// Geometry has the same vertices in the same order.
    Exact,
    /// Geometry has the same vertices and measures, but may start a ring elsewhere or order its parts otherwise.
    Vertices,
    /// Geometry has the same dimension, area and length.
    Measures,
    /// The clusters have the same sizes, whatever their numbers.
    Clusters,
    /// Only the example is compared, since no other input can be.
    Example,
    /// Nothing is compared, as for a random result. The example must still run.
    Never,
}

/// Arguments for which PostGIS is no oracle.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Inputs {
    /// Empty geometries.
    Empty,
    /// Geometry collections.
    Collections,
    /// Geometries with Z.
    WithZ,
    /// Geometries with Z together with others that have none.
    MixedZ,
    /// Geometries with M and no Z.
    OnlyM,
    /// Geometries that intersect, and so have many nearest points.
    Intersecting,
}

/// When and how PostGIS is the oracle for a function. Versions are minor versions of PostGIS 3 and GEOS 3.
#[derive(Debug, Clone, Copy)]
pub struct Oracle {
    /// What must be the same.
    pub comparison: Comparison,
    /// The first PostGIS that gives Kelir's result.
    pub min_postgis: u32,
    /// The first PostGIS that gives it for all shapes, and not only for the example.
    pub min_postgis_for_shapes: u32,
    /// The first GEOS that gives Kelir's result.
    pub min_geos: u32,
    /// The first GEOS that also gives Kelir's Z.
    pub min_geos_for_z: u32,
    /// Whether Kelir refuses some input that PostGIS takes.
    pub is_partial: bool,
    /// Whether the shapes must be labelled as longitude and latitude.
    pub needs_srid: bool,
    /// The arguments that are not compared.
    pub left_out: &'static [Inputs],
}

impl Oracle {
    pub(super) const EXACT: Self = Self {
        comparison: Comparison::Exact,
        min_postgis: 0,
        min_postgis_for_shapes: 0,
        min_geos: 0,
        min_geos_for_z: 0,
        is_partial: false,
        needs_srid: false,
        left_out: &[],
    };
}

impl Function {
    pub const fn compared(mut self, comparison: Comparison) -> Self {
        self.oracle.comparison = comparison;
        self
    }

    pub const fn since_postgis(mut self, minor: u32) -> Self {
        self.oracle.min_postgis = minor;
        self
    }

    pub const fn shapes_since_postgis(mut self, minor: u32) -> Self {
        self.oracle.min_postgis_for_shapes = minor;
        self
    }

    pub const fn compared_with_srid(mut self) -> Self {
        self.oracle.needs_srid = true;
        self
    }

    pub const fn since_geos(mut self, minor: u32) -> Self {
        self.oracle.min_geos = minor;
        self
    }

    pub const fn z_since_geos(mut self, minor: u32) -> Self {
        self.oracle.min_geos_for_z = minor;
        self
    }

    pub const fn except(mut self, inputs: &'static [Inputs]) -> Self {
        self.oracle.left_out = inputs;
        self
    }

    pub const fn partial(mut self) -> Self {
        self.oracle.is_partial = true;
        self
    }
}

/// One overload that SQL can call.
#[derive(Debug, Clone)]
pub struct Declaration {
    /// The name in SQL.
    pub name: &'static str,
    /// The name and the parameters, as in the reference.
    pub signature: String,
    /// Whether it is a scalar function, an aggregate or a window function.
    pub form: Form,
    /// The SQL type of each parameter.
    pub parameters: Vec<String>,
    /// Whether it gives a set of rows.
    pub returns_set: bool,
    /// Whether it gives an array.
    pub returns_array: bool,
    /// The SQL type of the result or of its items, or the name and the type of each field if that is a record.
    pub results: Vec<(Option<&'static str>, String)>,
    /// What follows `SELECT` in a query that calls it.
    pub example: &'static str,
    /// Whether `geography` in place of geometry means another function.
    pub has_geography_form: bool,
    /// Whether this process can compute it.
    pub is_available: bool,
    /// How it is compared with PostGIS.
    pub oracle: Oracle,
}

fn results(kind: Kind) -> Vec<(Option<&'static str>, String)> {
    match kind {
        Kind::Array(item) | Kind::Set(item) => results(*item),
        Kind::Record(fields) => fields.iter().map(|(name, kind)| (Some(*name), kind.name())).collect(),
        Kind::Parts => vec![(Some("path"), "integer[]".into()), (Some("geom"), "geometry".into())],
        single => vec![(None, single.name())],
    }
}

/// Every overload that SQL can call.
pub fn declarations() -> Vec<Declaration> {
    let describe = |function: &Function| Declaration {
        name: function.name,
        signature: function.signature(),
        form: function.form(),
        parameters: function.written().map(|parameter| parameter.kind.name()).collect(),
        returns_set: function.returns.is_set(),
        returns_array: matches!(function.returns, Kind::Array(_)),
        results: results(function.returns),
        example: function.example,
        has_geography_form: matches!(function.on_geography, OnGeography::Becomes(_)),
        is_available: function.unavailable().is_none(),
        oracle: function.oracle,
    };
    table::all().filter(|function| function.is_callable()).map(describe).collect()
}
