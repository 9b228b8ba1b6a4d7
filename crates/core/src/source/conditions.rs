//! What one term of a filter says about the values of a column.

use std::collections::HashSet;

use arrow::array::{Array, AsArray};
use arrow::datatypes::Schema;
use datafusion_common::{Column, ScalarValue};
use datafusion_expr::{Expr, Operator};
use kelir_functions::Membership;

use super::part::{Part, Region};
use super::ranges::allowed_ranges;
use crate::statistics::comparison;

/// The column and the texts of `column = 'text'`, or of several such with `IN`, `ANY` or `OR`.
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
        Expr::ScalarFunction(call) => {
            let column = Membership::of(term)?.value.try_as_col()?;
            let ScalarValue::List(array) = call.args.last()?.as_literal()? else { return None };
            if array.is_null(0) {
                return None;
            }
            let texts = array.values().as_string_opt::<i32>()?;
            Some((column, texts.iter().flatten().collect()))
        }
        _ => match comparison(term)? {
            (Expr::Column(column), Operator::Eq, constant) => Some((column, vec![constant.try_as_str()??])),
            _ => None,
        },
    }
}

/// For a term on a text column, a test of whether it is false in a part where that column is constant.
pub(super) fn rules_out<'a>(term: &'a Expr, schema: &Schema) -> Option<impl Fn(&Part) -> bool + use<'a>> {
    let (column, texts) = allowed_texts(term)?;
    let column = schema.index_of(&column.name).ok()?;
    let texts: HashSet<&str> = texts.into_iter().collect();
    Some(move |part: &Part| {
        part.texts
            .iter()
            .any(|(i, own)| *i == column && own.as_deref().is_none_or(|own| !texts.contains(own)))
    })
}

/// Asks the plugins for the region to which a term confines a column.
pub(crate) type PluginRegion<'a> = &'a dyn Fn(&Expr) -> Option<Region>;

/// The region in which a column must lie for `term` to hold.
pub(super) fn region_of(term: &Expr, schema: &Schema, plugins: PluginRegion<'_>) -> Option<Region> {
    plugins(term).or_else(|| {
        let (column, ranges) = allowed_ranges(term, schema)?;
        Some(Region::new(column.clone(), ranges.into_iter().map(|range| vec![range]).collect()))
    })
}
