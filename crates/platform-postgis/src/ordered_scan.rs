//! What it costs to read the first or the last rows of a table in the order of a B-tree.

use kelir_core::Expr;
use kelir_core::plugin::logical::LogicalPlan;
use kelir_core::plugin::{Cost, Node};

use crate::{IndexKind, PostGis, TableAccess};

/// From this version on, the server can sort each run of rows that an index gives as equal.
const INCREMENTAL_SORT_VERSION: u32 = 13;

/// `None` unless `node` is a sort with a limit, or only `min` and `max`, of columns that have a B-tree. Of several
/// sort keys, only the first needs one.
pub(crate) fn ordered_scan_cost(server: &PostGis, node: &Node<'_>) -> Option<Cost> {
    let input = *node.inputs().first()?;
    let schema = node.plan().inputs()[0].schema();
    let (keys, wanted) = match node.plan() {
        LogicalPlan::Sort(sort) => {
            let (key, later_keys) = sort.expr.split_first()?;
            // A B-tree has NULLs last, and can be read backwards.
            if key.asc == key.nulls_first {
                return None;
            }
            let mut wanted = sort.fetch? as f64;
            if !later_keys.is_empty() {
                if server.server.capabilities.major_version < INCREMENTAL_SORT_VERSION {
                    return None;
                }
                // All rows that tie with the last one are read too.
                let distinct = input.estimate().column(&key.expr, schema)?.distinct?;
                wanted += input.estimate().rows / distinct.max(1.0);
            }
            (vec![&key.expr], wanted)
        }
        LogicalPlan::Aggregate(all) if all.group_expr.is_empty() && !all.aggr_expr.is_empty() => {
            (all.aggr_expr.iter().map(extreme_of).collect::<Option<Vec<_>>>()?, 1.0)
        }
        _ => return None,
    };
    let table = TableAccess::of(&input)?;
    for key in &keys {
        let column = schema.maybe_index_of_column(key.try_as_col()?)?;
        let data_type = schema.field(column).data_type();
        // Text is sorted by its bytes, and its index by a collation.
        let has_same_order = data_type.is_integer() || data_type.is_floating() || data_type.is_temporal();
        if !has_same_order || !table.has_b_tree(column) {
            return None;
        }
    }
    // The scan also meets the rows that the filters drop.
    let share = (wanted / input.estimate().rows.max(1.0)).min(1.0);
    Some(table.index_cost(IndexKind::BTree, share * table.rows()).times(keys.len() as f64))
}

/// The argument of a call of `min` or `max` over all rows.
pub(crate) fn extreme_of(aggregate: &Expr) -> Option<&Expr> {
    match aggregate {
        Expr::Alias(alias) => extreme_of(&alias.expr),
        Expr::AggregateFunction(call)
            if matches!(call.func.name(), "min" | "max") && call.params.filter.is_none() =>
        {
            call.params.args.first()
        }
        _ => None,
    }
}
