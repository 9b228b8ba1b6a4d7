//! Joins in which the server searches a table's B-tree once for each row of the other side.
//!
//! The statement is the same as for a hash join, and the server picks the algorithm. It knows the rows of a side
//! that was sent, from the length of its arrays or from `ANALYZE`. What differs is the cost: the table is not read
//! whole.

use kelir_core::JoinType;
use kelir_core::plugin::common::NullEquality;
use kelir_core::plugin::logical::{Join, LogicalPlan};
use kelir_core::plugin::{Alternative, Cost, Node};

use crate::mapping::write;
use crate::sargable::as_compared;
use crate::{IndexKind, PostGis, TableAccess};

/// Descending the tree reads about as many pages as fetching this many rows.
const ROWS_PER_DESCENT: f64 = 2.0;

/// An alternative for each side of the join at `node` whose index can be searched.
pub(crate) fn index_joins(server: &PostGis, node: &Node<'_>) -> Vec<Alternative> {
    let LogicalPlan::Join(join) = node.plan() else { return Vec::new() };
    let alternative = |side: usize| {
        let cost = search_cost(node, join, side)?.plus(node.calls(&PostGis::ID));
        let mut inputs = vec![server.relation_channel(); 2];
        inputs[side] = server.table_channel();
        Some(
            server
                .alternative(node, (inputs, server.relation_channel()), cost, write)?
                .pipelined_from(1 - side)
                .named("the table's B-tree"),
        )
    };
    (0..2).filter_map(alternative).collect()
}

/// The cost of searching the table on `side`, 0 for the left, by its most selective indexed key.
fn search_cost(node: &Node<'_>, join: &Join, side: usize) -> Option<Cost> {
    use JoinType::*;
    // A search finds no row that lacks a match. It stops at the first match if the table's rows are not output.
    let stops_early = match (join.join_type, side) {
        (LeftSemi | LeftAnti | LeftMark, 1) | (RightSemi | RightAnti | RightMark, 0) => true,
        (Inner | LeftSemi | RightSemi, _) | (Left, 1) | (Right, 0) => false,
        _ => return None,
    };
    if join.null_equality == NullEquality::NullEqualsNull {
        return None;
    }
    let inputs = node.inputs();
    let table = TableAccess::of(&inputs[side])?;
    let searched = inputs[side].estimate();
    let schema = node.plan().inputs()[side].schema();
    let rows_per_key = join.on.iter().filter_map(|(left, right)| {
        let key = as_compared(if side == 0 { left } else { right }, schema);
        let i = schema.maybe_index_of_column(key.try_as_col()?)?;
        let distinct = searched.columns[i].distinct.unwrap_or(table.rows());
        table.has_b_tree(i).then(|| table.rows() / distinct.max(1.0))
    });
    let mut rows_per_search = rows_per_key.reduce(f64::min)?;
    if stops_early && join.on.len() == 1 && join.filter.is_none() {
        rows_per_search = rows_per_search.min(table.rows() / searched.rows.max(1.0));
    }
    let searches = inputs[1 - side].estimate().rows;
    let cost = table.index_cost(IndexKind::BTree, searches * (ROWS_PER_DESCENT + rows_per_search));
    Some(cost.and("postgis.expression.row", searches * rows_per_search * node.operations()))
}
