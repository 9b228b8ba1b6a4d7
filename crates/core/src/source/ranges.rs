//! The ranges to which one term of a filter confines a column of numbers, dates or times.

use std::sync::Arc;

use arrow::array::Array;
use arrow::datatypes::{DataType, Schema, TimeUnit};
use datafusion_common::Column;
use datafusion_expr::utils::split_binary;
use datafusion_expr::{Expr, Operator};
use kelir_functions::{CastFunction, Membership, Type};

use crate::statistics::{Range, comparison};

/// Each range is tested against each part of a source, so the nearest ones are merged beyond this number.
const MAX_RANGES: usize = 1024;

/// A column, and ranges that hold all its values for which `term` is true.
pub(super) fn allowed_ranges<'a>(term: &'a Expr, schema: &Schema) -> Option<(&'a Column, Vec<Range>)> {
    let (column, ranges) = ranges_of(term, schema)?;
    Some((column, merged(ranges)))
}

fn ranges_of<'a>(term: &'a Expr, schema: &Schema) -> Option<(&'a Column, Vec<Range>)> {
    if let Some(membership) = Membership::of(term) {
        let (column, data_type) = uncast(membership.value, schema)?;
        let items = &membership.items;
        let points: Vec<Range> = Range::between(items, items)?.into_iter().flatten().collect();
        // NaN and the infinities have no range.
        let is_complete = points.len() + items.null_count() == items.len();
        let ranges = points.into_iter().map(|point| around(point, &data_type)).collect();
        return is_complete.then_some((column, ranges));
    }
    match term {
        Expr::InList(list) if !list.negated => {
            let (column, data_type) = uncast(&list.expr, schema)?;
            let ranges =
                list.list.iter().map(|item| Some(around(Range::of(item.as_literal()?)?, &data_type)));
            Some((column, ranges.collect::<Option<_>>()?))
        }
        Expr::BinaryExpr(either) if either.op == Operator::Or => {
            let mut each = split_binary(term, Operator::Or).into_iter().map(|one| ranges_of(one, schema));
            let (column, mut ranges) = each.next()??;
            for other in each {
                ranges.extend(other.filter(|(other, _)| *other == column)?.1);
            }
            Some((column, ranges))
        }
        Expr::BinaryExpr(both) if both.op == Operator::And => {
            let (column, mut ranges) = ranges_of(&both.left, schema)?;
            if let Some((other, limits)) = ranges_of(&both.right, schema)
                && other == column
                && let [limit] = limits[..]
            {
                ranges.retain(|range| range.meets(&limit));
                for range in &mut ranges {
                    *range = Range { min: range.min.max(limit.min), max: range.max.min(limit.max) };
                }
            }
            Some((column, ranges))
        }
        _ => compared_range(term, schema).map(|(column, range)| (column, vec![range])),
    }
}

fn compared_range<'a>(term: &'a Expr, schema: &Schema) -> Option<(&'a Column, Range)> {
    let (compared, op, constant) = comparison(term)?;
    let (column, data_type) = uncast(compared, schema)?;
    let at = around(Range::of(constant)?, &data_type);
    let range = match op {
        Operator::Eq => at,
        // NaN sorts beyond all numbers and so may pass, but a part's range does not cover NaN.
        _ if data_type.is_floating() => return None,
        Operator::Lt | Operator::LtEq => Range { min: f64::NEG_INFINITY, ..at },
        Operator::Gt | Operator::GtEq => Range { max: f64::INFINITY, ..at },
        _ => return None,
    };
    Some((column, range))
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

/// Covers the rounding of both ends to floats, and of times to seconds and to microseconds.
fn around(point: Range, data_type: &DataType) -> Range {
    let margin = point.min.abs() * 1e-12 + if data_type.is_temporal() { 2e-6 } else { 0.0 };
    Range { min: point.min - margin, max: point.max + margin }
}

/// At most [`MAX_RANGES`] disjoint ranges that cover `ranges`. The widest gaps stay open.
fn merged(mut ranges: Vec<Range>) -> Vec<Range> {
    ranges.sort_by(|a, b| a.min.total_cmp(&b.min));
    let mut gaps: Vec<f64> = ranges.windows(2).map(|pair| pair[1].min - pair[0].max).collect();
    gaps.sort_by(|a, b| b.total_cmp(a));
    let widest_closed = gaps.get(MAX_RANGES - 1).map_or(0.0, |gap| gap.max(0.0));
    let mut merged: Vec<Range> = Vec::new();
    for range in ranges {
        match merged.last_mut() {
            Some(last) if range.min - last.max <= widest_closed => *last = last.union(range),
            _ => merged.push(range),
        }
    }
    merged
}
