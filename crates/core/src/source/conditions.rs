//! What one term of a filter says about the values of a column.

use std::sync::Arc;

use arrow::datatypes::{DataType, Schema, TimeUnit};
use datafusion_common::Column;
use datafusion_expr::{Expr, Operator};
use kelir_functions::{CastFunction, Type};

use super::part::{Part, Region};
use crate::statistics::{Range, comparison};

/// The column and the texts of `column = 'text'`, or of several such with `IN` or `OR`.
pub(super) fn allowed_texts(term: &Expr) -> Option<(&Column, Vec<&str>)> {
    match term {
        Expr::BinaryExpr(either) if either.op == Operator::Or => {
            let (column, some) = allowed_texts(&either.left)?;
            let (other, more) = allowed_texts(&either.right)?;
            (column == other).then(|| (column, [some, more].concat()))
        }
        Expr::InList(list) if !list.negated => {
            let texts = list.list.iter().map(|item| item.as_literal()?.try_as_str()?);
            Some((list.expr.try_as_col()?, texts.collect::<Option<_>>()?))
        }
        _ => match comparison(term)? {
            (Expr::Column(column), Operator::Eq, constant) => Some((column, vec![constant.try_as_str()??])),
            _ => None,
        },
    }
}

/// Whether `term` is false for a text column that is constant in `part`.
pub(super) fn rules_out(term: &Expr, part: &Part, schema: &Schema) -> bool {
    part.texts.iter().any(|(i, own)| {
        allowed_texts(term).is_some_and(|(column, texts)| {
            column.name == *schema.field(*i).name() && own.as_deref().is_none_or(|own| !texts.contains(&own))
        })
    })
}

/// The column under casts that change no value, or only drop nanoseconds.
fn uncast<'a>(expr: &'a Expr, schema: &Schema) -> Option<(&'a Column, DataType)> {
    match expr {
        Expr::Column(column) => {
            Some((column, schema.field_with_name(&column.name).ok()?.data_type().clone()))
        }
        Expr::Cast(cast) => {
            let (column, own) = uncast(&cast.expr, schema)?;
            let is_utc =
                |zone: &Option<Arc<str>>| zone.as_deref().is_none_or(|zone| matches!(zone, "+00:00" | "UTC"));
            let keeps_values = match (&own, cast.field.data_type()) {
                (DataType::Timestamp(unit, zone), DataType::Timestamp(finer, other)) => {
                    *unit.min(&TimeUnit::Microsecond) <= *finer
                        && (zone.is_some() == other.is_some() || (is_utc(zone) && is_utc(other)))
                }
                (own, DataType::Int32 | DataType::Int64 | DataType::Float64) => own.is_integer(),
                (own, DataType::Decimal128(_, 0..) | DataType::Decimal256(_, 0..)) => own.is_integer(),
                _ => false,
            };
            keeps_values.then_some((column, own))
        }
        Expr::ScalarFunction(call) => {
            let cast = CastFunction::of(&call.func)?;
            let is_timestamp = |own: &Type| matches!(own, Type::Timestamp | Type::TimestampTz);
            let keeps_values = is_timestamp(&cast.from) && is_timestamp(&cast.to);
            if keeps_values { uncast(call.args.first()?, schema) } else { None }
        }
        _ => None,
    }
}

fn compared_region(term: &Expr, schema: &Schema) -> Option<Region> {
    let (compared, op, constant) = comparison(term)?;
    let (column, data_type) = uncast(compared, schema)?;
    let at = Range::of(constant)?.min;
    // Covers the rounding of both ends to floats, and of times to seconds and to microseconds.
    let margin = at.abs() * 1e-12 + if data_type.is_temporal() { 2e-6 } else { 0.0 };
    let low = at - margin;
    let high = at + margin;
    let range = match op {
        Operator::Eq => Range { min: low, max: high },
        // NaN sorts beyond all numbers and so may pass, but a part's range does not cover NaN.
        _ if data_type.is_floating() => return None,
        Operator::Lt | Operator::LtEq => Range { min: f64::NEG_INFINITY, max: high },
        Operator::Gt | Operator::GtEq => Range { min: low, max: f64::INFINITY },
        _ => return None,
    };
    Some(Region::new(column.clone(), vec![vec![range]]))
}

/// Asks the plugins for the region to which a term confines a column.
pub(crate) type PluginRegion<'a> = &'a dyn Fn(&Expr) -> Option<Region>;

/// The region in which a column must lie for `term` to hold.
pub(super) fn region_of(term: &Expr, schema: &Schema, plugins: PluginRegion<'_>) -> Option<Region> {
    plugins(term).or_else(|| compared_region(term, schema))
}
