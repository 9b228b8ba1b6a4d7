//! The keys of spatial indexes, such as `geom::geography` or `ST_Transform(geom, 3857)`.
//!
//! The server uses such an index only for the very expression that defines it. Kelir's own spelling differs: it has
//! guards, and binding has removed casts and `ST_SetSRID`. So a value that has the same coordinates as a key also
//! carries the key's spelling, which a search takes in its place.

use std::sync::Arc;

use kelir_core::Expr;
use kelir_core::arrow::datatypes::Schema;
use kelir_core::plugin::common::{self, DFSchema};

use super::parse::Definition;
use super::rounding::Rounding;
use super::term::Term;
use crate::catalog::Column;
use crate::generate::{Curves, Shapes, Spatial, Sql, Value};

/// Functions that keep the SRID of their first argument, and that the server computes as Kelir does.
const KEEP_SRID: [&str; 9] = [
    "st_centroid",
    "st_pointonsurface",
    "st_envelope",
    "st_expand",
    "st_convexhull",
    "st_startpoint",
    "st_endpoint",
    "st_force2d",
    "st_flipcoordinates",
];

/// WGS 84, NAD83, ETRS89 and GDA94, whose ellipsoids agree with the one on which Kelir measures.
const ON_WGS84_ELLIPSOID: [i32; 4] = [4326, 4269, 4258, 4283];

#[derive(Debug, PartialEq)]
pub(crate) struct SpatialKey {
    /// What a bound query has in its place.
    pub(super) term: Term,
    /// The server's spelling, over the table's columns.
    template: String,
    srid: i32,
    is_geography: bool,
}

/// Marks a value as a column of a table that has spatial keys, or as a time that has a rounded key.
#[derive(Debug, Clone)]
pub(crate) struct TableColumn {
    pub position: usize,
    pub keys: Arc<[Arc<SpatialKey>]>,
    pub roundings: Vec<Rounding>,
}

impl SpatialKey {
    /// `None` unless `definition` gives a geometry or a geography whose SRID is known.
    pub fn new(definition: &Definition, schema: &Schema, columns: &[Column]) -> Option<Self> {
        let (term, srid, is_geography) = match (&definition.term, definition.term.as_call()) {
            (Term::Column(i), _) => (Term::Column(*i), columns[*i].srid()?, columns[*i].is_geography()),
            (_, Some((name, [operand]))) if name == "geography" || name.starts_with("::geography") => {
                let (term, srid) = as_bound(operand, columns)?;
                let srid = if srid == 0 { 4326 } else { srid };
                (term, ON_WGS84_ELLIPSOID.contains(&srid).then_some(srid)?, true)
            }
            (other, _) => {
                let (term, srid) = as_bound(other, columns)?;
                (term, srid, false)
            }
        };
        Some(Self { term, template: definition.template(schema)?, srid, is_geography })
    }

    /// The key over `operands`, which are the columns that it reads, each with its position in the table.
    fn value(&self, operands: &[(usize, &Value)], shapes: Shapes) -> Value {
        let unread = Sql::default();
        let mut arguments = Vec::new();
        let mut spatial = Spatial {
            srid: self.srid,
            is_geography: self.is_geography,
            is_indexed: true,
            ..Spatial::default()
        };
        for &(position, operand) in operands {
            arguments.resize(arguments.len().max(position + 1), &unread);
            arguments[position] = operand.sql();
            spatial.may_mix_srids |= operand.may_mix_srids();
            // A geography has no curves.
            if !self.is_geography && operand.curves() != Curves::None {
                spatial.curves = operand.curves();
            }
        }
        Value::spatial(Sql::fill(&self.template, &arguments), spatial, shapes)
    }
}

/// The server's expression of the type `geometry` as the binder would leave it, and its SRID.
fn as_bound(term: &Term, columns: &[Column]) -> Option<(Term, i32)> {
    if let Term::Column(i) = term {
        if columns[*i].is_geography() {
            return None;
        }
        return Some((term.clone(), columns[*i].srid()?));
    }
    let (name, arguments) = term.as_call()?;
    match (name, arguments) {
        ("::geometry" | "geometry", [Term::Column(i)]) => Some((Term::Column(*i), columns[*i].srid()?)),
        // A cast to a type with an SRID may label a geometry that has none.
        (_, [operand]) if name.starts_with("::geometry(") => {
            as_bound(operand, columns).filter(|(_, srid)| *srid != 0)
        }
        ("st_setsrid", [operand, Term::Number(srid)]) => Some((as_bound(operand, columns)?.0, *srid as i32)),
        ("st_transform", [operand, Term::Number(to)]) => {
            let (operand, from) = as_bound(operand, columns)?;
            Some((Term::call(name, vec![operand, Term::Number(from.into()), Term::Number(*to)]), *to as i32))
        }
        ("st_point", [_, _, Term::Number(srid)]) => {
            Some((normal_call(name, arguments.to_vec()), *srid as i32))
        }
        ("st_point", [_, _]) | ("st_makepoint", _) => Some((normal_call(name, arguments.to_vec()), 0)),
        (_, [operand, rest @ ..]) if KEEP_SRID.contains(&name) => {
            let (operand, srid) = as_bound(operand, columns)?;
            Some((normal_call(name, [&[operand][..], rest].concat()), srid))
        }
        _ => None,
    }
}

/// A call, in one form for all the ways to write a point or a transformation.
pub(super) fn normal_call(name: &str, mut arguments: Vec<Term>) -> Term {
    match name {
        "st_point" | "st_makepoint" => {
            if name == "st_point" {
                arguments.truncate(2);
            }
            let without_cast = |ordinate: &Term| match ordinate.as_call() {
                Some(("::double precision", [operand])) => operand.clone(),
                _ => ordinate.clone(),
            };
            Term::call("st_makepoint", arguments.iter().map(without_cast).collect())
        }
        "st_transform" | "st_transform(same datum)" => {
            for system in arguments.iter_mut().skip(1) {
                if let Term::Text(text) = system
                    && let Some(Ok(srid)) = text.strip_prefix("EPSG:").map(str::parse::<f64>)
                {
                    *system = Term::Number(srid);
                }
            }
            Term::call("st_transform", arguments)
        }
        _ => Term::call(name, arguments),
    }
}

impl TableColumn {
    /// The value of this column, with the keys that have its coordinates.
    pub fn mark(self, value: Value) -> Value {
        let keys =
            self.keys_equal_to(&Term::Column(self.position), &[(self.position, &value)], value.shapes());
        value.with_keys(keys).with_table_column(self)
    }

    fn keys_equal_to(
        &self,
        term: &Term,
        operands: &[(usize, &Value)],
        shapes: Shapes,
    ) -> Vec<(Arc<SpatialKey>, Value)> {
        let equal = self.keys.iter().filter(|key| key.term == *term);
        equal.map(|key| (key.clone(), key.value(operands, shapes))).collect()
    }
}

/// Kelir's `own` spelling of `expr`, with the keys that have its coordinates.
///
/// A key also stands in where Kelir has no spelling. So an indexed `ST_Transform` runs on the server, with the
/// transformation that filled the index.
pub(crate) fn with_keys(
    own: Option<Value>,
    expr: &Expr,
    schema: &DFSchema,
    columns: &[Value],
) -> Option<Value> {
    let keys = keys_of(expr, own.as_ref().map(Value::shapes), schema, columns).unwrap_or_default();
    let value = own.or_else(|| keys.first().map(|(_, value)| value.clone()))?;
    Some(if keys.is_empty() { value } else { value.with_keys(keys) })
}

fn keys_of(
    expr: &Expr,
    shapes: Option<Shapes>,
    schema: &DFSchema,
    columns: &[Value],
) -> Option<Vec<(Arc<SpatialKey>, Value)>> {
    if columns.iter().all(|value| value.table_column().is_none()) {
        return None;
    }
    let value_of = |column: &common::Column| columns.get(schema.maybe_index_of_column(column)?);
    let mut table: Option<&TableColumn> = None;
    let mut operands: Vec<(usize, &Value)> = Vec::new();
    for column in expr.column_refs() {
        let value = value_of(column)?;
        let own = value.table_column()?;
        // In a join, the columns may be those of two tables, or of two rows of one.
        if !Arc::ptr_eq(&table.get_or_insert(own).keys, &own.keys)
            || operands.iter().any(|(position, _)| *position == own.position)
        {
            return None;
        }
        operands.push((own.position, value));
    }
    let term = Term::of_expr(expr, &|column| Some(Term::Column(value_of(column)?.table_column()?.position)))?;
    // Only a transformation lacks a spelling, and it keeps the kind of its geometry.
    let transformed = match term.as_call() {
        Some(("st_transform", [Term::Column(_), ..])) => operands.first()?.1.shapes(),
        Some(("st_transform", [Term::Call(name, _), ..])) if name == "st_makepoint" => Shapes::POINT,
        _ => Shapes::ANY,
    };
    Some(table?.keys_equal_to(&term, &operands, shapes.unwrap_or(transformed)))
}
