//! What it costs to read a table, by a scan or through its indexes.

use std::any::Any;

use kelir_core::Expr;
use kelir_core::plugin::logical::utils::{conjunction, split_conjunction};
use kelir_core::plugin::logical::{BinaryExpr, LogicalPlan, Operator};
use kelir_core::plugin::{Cost, Node, Source, scanned_source};

use crate::catalog::{Column, Table};

pub(crate) fn scanned_table(plan: &LogicalPlan) -> Option<(&Table, Vec<usize>)> {
    let (source, columns) = scanned_source(plan)?;
    Some(((source.as_ref() as &dyn Any).downcast_ref()?, columns))
}

/// The table under an operator that only filters it and computes columns from it.
pub struct TableAccess<'a> {
    table: &'a Table,
    /// For each column of the operator, the table's column that it still is.
    columns: Vec<Option<&'a Column>>,
    /// Operations for each row of the table.
    operations: f64,
    /// The least share of the rows that a B-tree narrows it to.
    indexed_share: Option<f64>,
    node: Node<'a>,
}

impl<'a> TableAccess<'a> {
    /// `None` unless `node` is a table's scan, perhaps under filters and projections.
    pub fn of(node: &Node<'a>) -> Option<Self> {
        if let Some((table, columns)) = scanned_table(node.plan()) {
            let columns = columns.into_iter().map(|i| Some(&table.columns[i])).collect();
            return Some(Self { table, columns, operations: 0.0, indexed_share: None, node: *node });
        }
        let input = *node.inputs().first()?;
        let mut access = Self::of(&input)?;
        match node.plan() {
            LogicalPlan::Projection(projection) => {
                access.columns = projection.expr.iter().map(|expr| access.column(expr, node)).collect()
            }
            LogicalPlan::Filter(filter) => {
                let terms = split_conjunction(&filter.predicate);
                let searchable = terms.into_iter().filter(|term| {
                    searched_column(term)
                        .and_then(|it| access.column(it, node))
                        .is_some_and(|it| it.has_btree)
                });
                let share = conjunction(searchable.cloned())
                    .map(|all| node.planner().selectivity(&all, filter.input.schema(), input.estimate()));
                access.indexed_share = share.into_iter().chain(access.indexed_share).reduce(f64::min);
            }
            _ => return None,
        }
        access.operations += node.operations() * input.estimate().rows / access.rows().max(1.0);
        Some(Self { node: *node, ..access })
    }

    /// The table's column that `expr`, an expression of `reader`, is.
    fn column(&self, expr: &Expr, reader: &Node<'_>) -> Option<&'a Column> {
        match expr {
            Expr::Alias(alias) => self.column(&alias.expr, reader),
            Expr::Cast(cast) if cast.field.data_type().is_temporal() => self.column(&cast.expr, reader),
            Expr::Column(column) => {
                self.columns[reader.plan().inputs()[0].schema().maybe_index_of_column(column)?]
            }
            _ => None,
        }
    }

    /// The rows of the whole table.
    pub fn rows(&self) -> f64 {
        self.table.estimate().rows
    }

    /// Whether a column of the operator is one with a spatial index, for `geography` or not.
    pub fn has_spatial_index(&self, column: usize, for_geography: bool) -> bool {
        self.columns[column]
            .is_some_and(|column| column.has_spatial_index && column.is_geography() == for_geography)
    }

    /// The cost of the rows that an index has found, with the operator's filters applied to each.
    pub fn fetch_cost(&self, rows: f64) -> Cost {
        Cost::of("postgis.index.row", rows).and("postgis.expression.row", rows * self.operations)
    }

    pub(crate) fn scan_cost(&self) -> Cost {
        Cost::of("postgis.scan.row", self.rows()).and("postgis.expression.row", self.rows() * self.operations)
    }

    pub(crate) fn search_cost(&self) -> Option<Cost> {
        self.indexed_share.map(|share| self.fetch_cost((share * self.rows()).max(self.node.estimate().rows)))
    }
}

/// What a term compares with constants, in a way that a B-tree can answer.
fn searched_column(term: &Expr) -> Option<&Expr> {
    use Operator::*;
    match term {
        Expr::InList(list) if !list.negated => Some(&list.expr),
        Expr::BinaryExpr(BinaryExpr { left, op: Eq | Lt | LtEq | Gt | GtEq, right }) => {
            [(left, right), (right, left)]
                .into_iter()
                .find(|(_, other)| !other.any_column_refs())
                .map(|(column, _)| &**column)
        }
        _ => None,
    }
}
