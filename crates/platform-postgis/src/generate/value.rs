//! Expressions on the server, and conversions between their types.

use std::sync::Arc;

use kelir_core::arrow::datatypes::DataType;
use kelir_core::plugin::functions::Type;

use super::{Curves, Shapes, Sql};
use crate::connection::{DECLINED, REFUSED};
use crate::indexes::{SpatialKey, TableColumn};
use crate::sargable::is_widening;

/// An expression on the server.
///
/// A geometry may be a `bytea`, `geometry` or `geography` on the server. It is converted only when a reader
/// needs another of those types, so that a column reaches its function unwrapped and its index can be used.
/// Likewise, a type that Arrow holds as text, such as `uuid`, becomes text only for a reader that needs text.
#[derive(Debug, Clone)]
pub struct Value {
    sql: Sql,
    spatial: Option<Spatial>,
    shapes: Shapes,
    /// Its type on the server, if Arrow holds that as text.
    native: Option<Type>,
    table_column: Option<TableColumn>,
    /// The keys of spatial indexes that have its coordinates, each with the spelling that the server matches.
    keys: Vec<(Arc<SpatialKey>, Value)>,
    /// The operand, if it is a cast to a wider type.
    before_widening: Option<Sql>,
}

/// What is known of a value of the type `geometry` or `geography`.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Spatial {
    pub srid: i32,
    /// Whether `srid` is only that of the column's first row, as its type declares none.
    pub may_mix_srids: bool,
    pub is_geography: bool,
    pub is_indexed: bool,
    pub curves: Curves,
}

/// An expression of the type `int4` that fails with `message`, an expression of text that depends on
/// the row. A failing cast is the only way to raise an error, and one of a constant would fail at planning.
fn raising(marker: &str, message: &str) -> String {
    format!("('{marker}' || {message} || '{marker}')::int4")
}

/// The text of a `numeric` without zeros at the end of its fraction. `trim_scale` would need PostgreSQL 13.
pub(crate) fn without_padding(number: &Sql) -> Sql {
    Sql::fill("rtrim(rtrim(({0} + 0.0)::text, '0'), '.')", &[number])
}

fn is_held_as_text(own: &Type) -> bool {
    own.item().unwrap_or(own).is_held_as_text()
}

impl Value {
    /// An expression of the server type that stands for its Arrow type.
    pub fn plain(sql: Sql) -> Self {
        Self {
            sql,
            spatial: None,
            shapes: Shapes::ANY,
            native: None,
            table_column: None,
            keys: Vec::new(),
            before_widening: None,
        }
    }

    /// An expression of the server's type for `own`.
    pub(crate) fn of_type(sql: Sql, own: &Type) -> Self {
        Self { native: is_held_as_text(own).then(|| own.clone()), ..Self::plain(sql) }
    }

    /// An expression of type `geometry` whose values have this SRID.
    pub fn geometry(sql: Sql, srid: i32, shapes: Shapes) -> Self {
        Self::spatial(sql, Spatial { srid, ..Spatial::default() }, shapes)
    }

    /// Geometry or geography from a server's function. A row fails unless it is empty or has the `expected` SRID.
    pub(crate) fn of_unknown_srid(sql: &Sql, expected: Option<i32>) -> Self {
        let geometry = Sql::fill("({0})::geometry", &[sql]);
        let Some(srid) = expected else {
            return Self::geometry(Sql::fill("ST_SetSRID({0}, 0)", &[&geometry]), 0, Shapes::ANY);
        };
        let message = format!(
            "'a function gives geometry with the SRID ' || ST_SRID({{0}}) || ' where {srid} was assumed; wrap the \
             call in ST_SetSRID, or cast it ::geometry(Geometry, ' || ST_SRID({{0}}) || ')'"
        );
        let failure = raising(REFUSED, &message);
        let template = format!(
            "ST_SetSRID({{0}}, CASE WHEN ST_SRID({{0}}) <> {srid} AND NOT ST_IsEmpty({{0}}) THEN {failure} ELSE {srid} END)"
        );
        Self::geometry(Sql::naming_once(&template, &[&geometry]), srid, Shapes::ANY)
    }

    /// An expression of type `geography` whose values have this SRID.
    pub fn geography(sql: Sql, srid: i32, shapes: Shapes) -> Self {
        Self::spatial(sql, Spatial { srid, is_geography: true, ..Spatial::default() }, shapes)
    }

    pub(crate) fn spatial(sql: Sql, spatial: Spatial, shapes: Shapes) -> Self {
        Self { spatial: Some(spatial), shapes, ..Self::plain(sql) }
    }

    /// The expression, in whatever type it has.
    pub fn sql(&self) -> &Sql {
        &self.sql
    }

    /// The same kind of value under another expression, such as a subquery's column.
    pub(crate) fn with_sql(&self, sql: Sql) -> Self {
        Self {
            sql,
            native: self.native.clone(),
            table_column: self.table_column.clone(),
            keys: Vec::new(),
            before_widening: None,
            ..*self
        }
    }

    pub(crate) fn with_table_column(self, column: TableColumn) -> Self {
        Self { table_column: Some(column), ..self }
    }

    pub(crate) fn table_column(&self) -> Option<&TableColumn> {
        self.table_column.as_ref()
    }

    pub(crate) fn with_keys(self, keys: Vec<(Arc<SpatialKey>, Value)>) -> Self {
        Self { keys, ..self }
    }

    /// The key by which it is searched as a geometry or as a geography. An index on the column itself comes first.
    pub(crate) fn key(&self, as_geography: bool) -> Option<&(Arc<SpatialKey>, Value)> {
        let has_own = self.is_indexed() && self.is_geography() == as_geography;
        self.keys
            .iter()
            .find(|(_, key)| key.is_geography() == as_geography && (!has_own || key.sql == self.sql))
    }

    /// The same coordinates as an index on an expression spells them, such as `geom::geography`. Without such an
    /// index, the value itself.
    pub fn searchable(&self, as_geography: bool) -> &Self {
        self.key(as_geography).map_or(self, |(_, key)| key)
    }

    pub(crate) fn may_mix_srids(&self) -> bool {
        self.spatial.is_some_and(|spatial| spatial.may_mix_srids)
    }

    pub(crate) fn with_shapes(self, shapes: Shapes) -> Self {
        Self { shapes, ..self }
    }

    /// The same value, known to be the cast of `operand` from the type `from` to the type `to`.
    pub(crate) fn cast_from(self, operand: &Sql, from: &DataType, to: &DataType) -> Self {
        Self { before_widening: is_widening(from, to).then(|| operand.clone()), ..self }
    }

    /// If it is a cast to a wider type, its operand. That compares in the same way, and does not hide an index.
    pub(crate) fn before_widening(&self) -> Option<&Sql> {
        self.before_widening.as_ref()
    }

    /// Its type on the server, if that is not text though Arrow holds it as text.
    pub(crate) fn native_type(&self) -> Option<&Type> {
        self.native.as_ref()
    }

    /// In the server's type for `wanted`. Its text must be that of such a value, and the server must have the type.
    pub(crate) fn to_type(&self, wanted: &Type) -> Sql {
        match &self.native {
            Some(own) if own == wanted || (own.is_numeric() && wanted.is_numeric()) => self.sql.clone(),
            _ if is_held_as_text(wanted) => {
                Sql::fill("({0})::{1}", &[&self.to_plain(), &Sql::text(wanted.to_string())])
            }
            _ => self.to_plain(),
        }
    }

    /// As a `char(n)` that is compared with another. A row fails if the text ends in a blank, as it does here.
    pub(crate) fn to_unpadded_operand(&self) -> Self {
        let message = "'text that ends in a blank is compared with a char(n): cast it to bpchar to ignore the blank, or \
            cast the char(n) to text' || left({0}, 0)";
        let failure = raising(REFUSED, message);
        let template = format!("(CASE WHEN {{0}} LIKE '% ' THEN {failure}::text ELSE {{0}} END)::bpchar");
        Self::of_type(Sql::naming_once(&template, &[&self.to_plain()]), &Type::Bpchar)
    }

    /// The SRID of its values, if it is `geometry` or `geography`.
    pub fn srid(&self) -> Option<i32> {
        self.spatial.map(|spatial| spatial.srid)
    }

    /// The kinds of geometry that it may be.
    pub fn shapes(&self) -> Shapes {
        self.shapes
    }

    /// Whether its type is `geography`.
    pub fn is_geography(&self) -> bool {
        self.spatial.is_some_and(|spatial| spatial.is_geography)
    }

    /// Whether it is the key of a spatial index, which any function around it would hide.
    pub fn is_indexed(&self) -> bool {
        self.spatial.is_some_and(|spatial| spatial.is_indexed)
    }

    /// The same `geometry`, known to come from input that may hold curves.
    pub fn with_possible_curves(self) -> Self {
        Self { spatial: self.spatial.map(|spatial| Spatial { curves: Curves::Possible, ..spatial }), ..self }
    }

    /// The same value with its curves left as they are, for a function whose outcome is the same either way.
    pub fn ignoring_curves(self) -> Self {
        Self { spatial: self.spatial.map(|spatial| Spatial { curves: Curves::None, ..spatial }), ..self }
    }

    pub(crate) fn without_index(self) -> Self {
        Self {
            spatial: self.spatial.map(|spatial| Spatial { is_indexed: false, ..spatial }),
            table_column: None,
            keys: Vec::new(),
            ..self
        }
    }

    pub(crate) fn curves(&self) -> Curves {
        self.spatial.map_or(Curves::None, |spatial| spatial.curves)
    }

    /// Whether it is a column in which arcs were found. Their boxes and distances, which an index gives, differ
    /// a little from those of the edges that replace them.
    pub fn has_arcs(&self) -> bool {
        self.curves() == Curves::Found
    }

    /// The expression with its curves made linear, but an error for a row with another SRID than the column is
    /// taken to have.
    fn checked(&self) -> Sql {
        let is_linear = self.curves() == Curves::None;
        let linear = self.curves().linearized();
        let Some(Spatial { srid, may_mix_srids: true, .. }) = self.spatial else {
            return if is_linear { self.sql.clone() } else { Sql::naming_once(&linear, &[&self.sql]) };
        };
        let message = format!(
            "'a column mixes the SRIDs {srid} and ' || ST_SRID({{0}}) || '; read it through a view that transforms it to one'"
        );
        let failure = raising(REFUSED, &message);
        // An empty geometry has no coordinates to misread, and is often stored without an SRID.
        let label = format!("CASE WHEN ST_IsEmpty({{0}}::geometry) THEN {srid} ELSE {failure} END");
        let template = format!(
            "CASE WHEN ST_SRID({{0}}) <> {srid} THEN ST_SetSRID({linear}, {label}) ELSE {linear} END"
        );
        Sql::naming_once(&template, &[&self.sql])
    }

    /// In the server type that stands for its Arrow type. For geometry that is `bytea`, which compares and sorts as
    /// it does here.
    pub fn to_plain(&self) -> Sql {
        let template = match self.spatial {
            None => match &self.native {
                None => return self.sql.clone(),
                // The cast of an address to text adds the length of its mask, and its output form does not.
                Some(Type::Inet) => "pg_catalog.abbrev({0})",
                // That of a `char(n)` drops its padding.
                Some(Type::Bpchar) => "pg_catalog.textin(pg_catalog.bpcharout({0}))",
                Some(Type::Array(item)) if matches!(**item, Type::Inet | Type::Bpchar) => {
                    "({0})::text::text[]"
                }
                Some(Type::Array(_)) => "({0})::text[]",
                Some(_) => "({0})::text",
            },
            // The server's ISO form drops the members of an empty collection. In the plane, its own is the same but for that.
            Some(Spatial { is_geography: false, .. }) if self.shapes.empty_members => {
                "CASE WHEN ST_Zmflag({0}) = 0 THEN ST_AsEWKB(ST_SetSRID({0}, 0), 'NDR') ELSE ST_AsBinary({0}, 'NDR') END"
            }
            Some(_) => "ST_AsBinary({0}, 'NDR')",
        };
        Sql::naming_once(template, &[&self.checked()])
    }

    /// As `geometry` of some SRID. Planning has checked the CRS, so this only relabels.
    pub fn to_geometry(&self, srid: i32) -> Sql {
        self.converted(self.checked(), srid)
    }

    /// As [`Value::to_geometry`], without linearizing and the check of each row's SRID, which would hide an index.
    /// Use it only for a bounding-box test that accompanies an exact test.
    pub fn to_indexable(&self, srid: i32) -> Sql {
        self.converted(self.sql.clone(), srid)
    }

    fn converted(&self, sql: Sql, srid: i32) -> Sql {
        let own = match self.spatial {
            None => Sql::fill("ST_GeomFromWKB({0})", &[&sql]),
            Some(Spatial { is_geography: true, .. }) => Sql::fill("({0})::geometry", &[&sql]),
            Some(_) => sql,
        };
        if self.srid().unwrap_or(0) == srid {
            own
        } else {
            Sql::fill(&format!("ST_SetSRID({{0}}, {srid})"), &[&own])
        }
    }

    /// As `geography` with this SRID.
    pub fn to_geography(&self, srid: i32) -> Sql {
        if self.is_geography() && self.srid() == Some(srid) {
            return self.checked();
        }
        // The server would fold a latitude beyond 90 back.
        let failure =
            raising(REFUSED, "'a measure in metres needs a latitude from -90 to 90, but got ' || Box2D({0})");
        let template = format!(
            "ST_SetSRID({{0}}, CASE WHEN ST_YMax({{0}}) > 90 OR ST_YMin({{0}}) < -90 THEN {failure} ELSE {srid} END)::geography"
        );
        Sql::naming_once(&template, &[&self.to_geometry(self.srid().unwrap_or(0))])
    }

    /// A template of the type `geometry` that never gives a value: the statement fails with
    /// [`Error::Declined`](kelir_core::Error::Declined), whose message ends with `reason`. It reads a
    /// geometry as `{0}`, belongs in a branch of a `CASE`, and makes that [`Sql::declinable`].
    pub fn declining(reason: &'static str) -> String {
        format!(
            "ST_SetSRID({{0}}, {})",
            raising(DECLINED, &format!("'{reason}' || left(ST_GeometryType({{0}}), 0)"))
        )
    }

    /// The SRID to give all of `values`: that of the last indexed one, since a function around a
    /// column hides its index.
    pub fn common_srid<'a>(values: impl IntoIterator<Item = &'a Value>) -> i32 {
        let anchor = values
            .into_iter()
            .filter_map(|value| value.spatial)
            .max_by_key(|spatial| (spatial.is_indexed, spatial.srid != 0));
        anchor.map_or(0, |spatial| spatial.srid)
    }

    /// The same for `geography`, which is on WGS 84 unless a column says otherwise.
    pub fn common_geography_srid<'a>(values: impl IntoIterator<Item = &'a Value>) -> i32 {
        match Self::common_srid(values.into_iter().filter(|value| value.is_geography())) {
            0 => 4326,
            srid => srid,
        }
    }
}
