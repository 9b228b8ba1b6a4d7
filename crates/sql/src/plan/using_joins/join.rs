//! The plan of one `USING` or `NATURAL` join: a join with `ON`, and a projection that merges the keys.

use std::sync::Arc;

use arrow::datatypes::DataType;
use datafusion_common::{Column, Result, TableReference};
use datafusion_expr::binary::comparison_coercion;
use datafusion_expr::{Expr, ExprSchemable, Join, JoinType, LogicalPlan, LogicalPlanBuilder, lit, when};

use super::scopes::Scope;
use crate::{Error, did_you_mean};

struct Key {
    sides: [Column; 2],
    merged: Expr,
    /// The side whose place the merged key takes.
    replaced: Column,
}

/// `None` where each key can keep its own type, or where a cast could change its value.
fn common_type(left: &DataType, right: &DataType) -> Option<DataType> {
    let both = |is: fn(&DataType) -> bool| is(left) && is(right);
    if left == right || both(DataType::is_integer) {
        None
    } else if both(DataType::is_numeric) && (left.is_floating() || right.is_floating()) {
        Some(DataType::Float64)
    } else {
        comparison_coercion(left, right).filter(|_| both(DataType::is_numeric) || both(DataType::is_temporal))
    }
}

impl Key {
    fn new(join: &Join, scope: &Scope, sides: [Column; 2]) -> Result<Self> {
        let [mut left, mut right] = sides.clone().map(Expr::Column);
        if let Some(common) = common_type(&left.get_type(&join.schema)?, &right.get_type(&join.schema)?) {
            left = left.cast_to(&common, &join.schema)?;
            right = right.cast_to(&common, &join.schema)?;
        }
        let (replaced, mut merged) = match join.join_type {
            JoinType::Right => (sides[1].clone(), right),
            JoinType::Full => (sides[0].clone(), when(left.clone().is_null(), right).otherwise(left)?),
            _ => (sides[0].clone(), left),
        };
        if merged.try_as_col().is_none() {
            let tables = sides.iter().filter_map(|side| Some(side.relation.as_ref()?.table()));
            let table = if scope.names_by_table(&replaced) {
                Some(TableReference::bare(tables.collect::<Vec<_>>().join("+")))
            } else {
                replaced.relation.clone()
            };
            merged = merged.alias_qualified(table, &replaced.name);
        }
        Ok(Self { sides, merged, replaced })
    }
}

fn only_one(columns: &[Column], name: &str, side: &str) -> Result<Column> {
    let problem = match &columns.iter().filter(|column| column.name == name).collect::<Vec<_>>()[..] {
        &[only] => return Ok(only.clone()),
        [] => format!("no column {name}{}", did_you_mean(name, columns.iter().map(Column::name))),
        _ => format!("several columns {name}: write ON"),
    };
    Err(Error::Query(format!("the {side} side of a join with USING or NATURAL has {problem}")).into())
}

/// Gives `join` its condition. Without `names`, the keys are the columns that both sides have.
///
/// A side's own key stays if `scope` names it, and is then added to the `hidden`.
pub(super) fn merge(
    join: Join,
    names: Option<Vec<String>>,
    scope: &Scope,
    hidden: &mut Vec<Column>,
) -> Result<LogicalPlan> {
    let [left, right] = [&join.left, &join.right].map(|side| {
        side.schema().columns().into_iter().filter(|column| !hidden.contains(column)).collect::<Vec<_>>()
    });
    let names = names.unwrap_or_else(|| {
        let names = left.iter().map(|column| column.name.clone());
        names.filter(|name| right.iter().any(|column| column.name == *name)).collect()
    });
    let key = |name: &String| {
        Key::new(&join, scope, [only_one(&left, name, "left")?, only_one(&right, name, "right")?])
    };
    let keys = names.iter().map(key).collect::<Result<Vec<_>>>()?;

    // `*` lists the keys first. Without one they stay in place, as `table.*` needs.
    let mut columns = Vec::new();
    if scope.has_wildcard {
        columns.extend(keys.iter().map(|key| key.merged.clone()));
    }
    for column in join.schema.columns() {
        if let Some(key) = keys.iter().find(|key| key.sides.contains(&column)) {
            if key.replaced == column && !scope.has_wildcard {
                columns.push(key.merged.clone());
            }
            if key.merged.try_as_col() == Some(&column) || !scope.names_by_table(&column) {
                continue;
            }
            if scope.is_aliased_join
                || scope.is_correlated && scope.bare_below.contains(&column.name.to_lowercase())
            {
                let [left, right] = &key.sides;
                return Err(Error::Query(format!(
                    "a join merges {left} and {right}, and the query also names {column}: write ON {left} = {right}"
                ))
                .into());
            }
            hidden.push(column.clone());
        }
        columns.push(Expr::Column(column));
    }
    let equal =
        keys.into_iter().map(|Key { sides: [left, right], .. }| Expr::Column(left).eq(Expr::Column(right)));
    let condition = equal.reduce(Expr::and).unwrap_or(lit(true));
    let [left, right] = [join.left, join.right].map(Arc::unwrap_or_clone);
    LogicalPlanBuilder::from(left).join_on(right, join.join_type, [condition])?.project(columns)?.build()
}
