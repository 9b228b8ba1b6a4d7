//! What it costs to read a table, by a scan or through its indexes.

use std::any::Any;

use kelir_core::Expr;
use kelir_core::plugin::functions::comparison::ComparisonFunction;
use kelir_core::plugin::functions::{CastFunction, Membership, Type};
use kelir_core::plugin::logical::LogicalPlan;
use kelir_core::plugin::logical::utils::{conjunction, split_conjunction};
use kelir_core::plugin::{Cost, Node, scanned_source};

use crate::catalog::{Column, IndexKind, Table};
use crate::sargable::{as_compared, compares_order, searched_operand};
use crate::{PostGis, Shapes};

/// The server's planner estimates each item of an array, which takes as long as receiving this many rows.
const ROWS_PER_ARRAY_ITEM: f64 = 4.0;

pub(crate) fn scanned_table(plan: &LogicalPlan) -> Option<(&Table, Vec<usize>)> {
    let (source, columns) = scanned_source(plan)?;
    Some(((source.as_ref() as &dyn Any).downcast_ref()?, columns))
}

/// The table under an operator that only filters it and computes columns from it.
pub struct TableAccess<'a> {
    pub(crate) table: &'a Table,
    /// For each output column, the table's column if it passes through unchanged.
    columns: Vec<Option<&'a Column>>,
    /// Operations for each row of the table.
    operations: f64,
    /// The items in the arrays of its `= ANY` tests. Each row costs one lookup, however many they are.
    array_items: f64,
    rows: f64,
    /// Each index that a filter can use, with the selectivity of that search.
    searches: Vec<(IndexKind, f64)>,
    pub(crate) node: Node<'a>,
}

impl<'a> TableAccess<'a> {
    /// `None` unless `node` is a table's scan, perhaps under filters and projections.
    pub fn of(node: &Node<'a>) -> Option<Self> {
        if let Some((table, columns)) = scanned_table(node.plan()) {
            let columns = columns.into_iter().map(|i| Some(&table.columns[i])).collect();
            return Some(Self {
                table,
                columns,
                operations: 0.0,
                array_items: 0.0,
                rows: node.estimate().rows,
                searches: Vec::new(),
                node: *node,
            });
        }
        let input = *node.inputs().first()?;
        let mut access = Self::of(&input)?;
        match node.plan() {
            LogicalPlan::Projection(projection) => {
                access.columns = projection.expr.iter().map(|expr| access.column(expr, node)).collect()
            }
            LogicalPlan::Filter(filter) => {
                let terms = split_conjunction(&filter.predicate);
                let arrays = terms.iter().filter_map(|term| Membership::of(term));
                access.array_items += arrays.map(|array| array.items.len() as f64).sum::<f64>();
                for column in access.columns.iter().flatten().filter(|column| !column.indexes.is_empty()) {
                    let searches_column = |term: &&&Expr| {
                        searched_operand(term, filter.input.schema())
                            .and_then(|it| access.column(it, node))
                            .is_some_and(|it| std::ptr::eq(it, *column))
                            && (column.collation.serves_order() || !compares_order(term))
                    };
                    let Some(all) =
                        conjunction(terms.iter().filter(searches_column).map(|term| (*term).clone()))
                    else {
                        continue;
                    };
                    let selectivity =
                        node.planner().selectivity(&all, filter.input.schema(), input.estimate());
                    access.searches.extend(column.indexes.iter().filter_map(|kind| match kind {
                        IndexKind::BTree => Some((*kind, selectivity)),
                        IndexKind::Brin => Some((*kind, selectivity.max(1.0 - column.sortedness.powi(2)))),
                        _ => None,
                    }));
                }
            }
            _ => return None,
        }
        access.operations += node.operations() * input.estimate().rows / access.rows().max(1.0);
        Some(Self { node: *node, ..access })
    }

    /// Resolves `expr`, an expression of the operator `reader`, to a column of the table.
    fn column(&self, expr: &Expr, reader: &Node<'_>) -> Option<&'a Column> {
        match as_compared(expr, reader.plan().inputs()[0].schema()) {
            Expr::Cast(cast) if cast.field.data_type().is_temporal() => self.column(&cast.expr, reader),
            // The generator leaves these out, where a comparison reads them.
            Expr::ScalarFunction(call) if ComparisonFunction::of(&call.func).is_some() => {
                let mut variable = call.args.iter().filter(|argument| argument.any_column_refs());
                match (variable.next(), variable.next()) {
                    (Some(only), None) => self.column(only, reader),
                    _ => None,
                }
            }
            Expr::ScalarFunction(call) if CastFunction::of(&call.func).is_some_and(keeps_index) => {
                self.column(call.args.first()?, reader)
            }
            Expr::Column(column) => {
                self.columns[reader.plan().inputs()[0].schema().maybe_index_of_column(column)?]
            }
            _ => None,
        }
    }

    /// The rows of the whole table.
    pub fn rows(&self) -> f64 {
        self.rows
    }

    /// The indexes on an output column. Empty if the column is computed, or if `for_geography` does not match
    /// its type.
    pub fn spatial_indexes(&self, column: usize, for_geography: bool) -> &[IndexKind] {
        self.columns[column]
            .filter(|column| column.is_geography() == for_geography)
            .map_or(&[], |column| &column.indexes)
    }

    /// Whether an output column is the first of a B-tree.
    pub fn has_b_tree(&self, column: usize) -> bool {
        self.columns[column].is_some_and(|column| column.indexes.contains(&IndexKind::BTree))
    }

    /// The kinds of geometry that a column of the operator could hold.
    pub fn shapes(&self, column: usize) -> Shapes {
        self.columns[column].map_or(Shapes::ANY, Column::shapes)
    }

    /// The cost of the `rows` that a spatial index finds, with the operator's filters applied to each.
    pub fn index_cost(&self, index: IndexKind, rows: f64) -> Cost {
        let reading = match index {
            // Nothing tells how well the table is sorted in space, so take it as sorted along one axis.
            IndexKind::Brin => self.reading("postgis.scan.row", (rows * self.rows).sqrt()),
            _ => self.reading("postgis.index.row", rows),
        };
        reading.plus(self.calls(self.rows).times(rows / self.rows.max(1.0)))
    }

    /// The costly calls in the filters and projections, if `rows` of the table are read.
    fn calls(&self, rows: f64) -> Cost {
        let operators = std::iter::successors(Some(self.node), |node| node.inputs().first().copied());
        operators.fold(Cost::default(), |all, node| all.plus(node.calls_up_to(&PostGis::ID, rows)))
    }

    fn reading(&self, per_row: &'static str, rows: f64) -> Cost {
        Cost::of(per_row, rows).and("postgis.expression.row", rows * self.operations)
    }

    pub(crate) fn scan_cost(&self) -> Cost {
        self.planning().plus(self.reading("postgis.scan.row", self.rows)).plus(self.calls(self.rows))
    }

    fn planning(&self) -> Cost {
        if self.array_items == 0.0 {
            return Cost::default();
        }
        Cost::of("postgis.parameter.row", ROWS_PER_ARRAY_ITEM * self.array_items).at_start()
    }

    pub(crate) fn search_cost(&self, index: IndexKind) -> Option<Cost> {
        let selectivity = self
            .searches
            .iter()
            .filter(|(kind, _)| *kind == index)
            .map(|(_, selectivity)| *selectivity)
            .chain(self.matched_search(index))
            .reduce(f64::min)?;
        let per_row = if index == IndexKind::Brin { "postgis.scan.row" } else { "postgis.index.row" };
        let found = (selectivity * self.rows).max(self.node.estimate().rows);
        Some(self.planning().plus(self.reading(per_row, found)).plus(self.calls(found)))
    }

    /// Whether a statement can find a row again by its position, which it cannot in a view.
    pub fn has_positions(&self) -> bool {
        self.table.scan(&[]).position.is_some()
    }

    pub(crate) fn can_be_split(&self) -> bool {
        self.table.pages().is_some()
    }
}

/// Whether `cast` is the one by which the builder reads a `numeric` column.
fn keeps_index(cast: &CastFunction) -> bool {
    cast.from == Type::NUMERIC && matches!(cast.to, Type::Decimal(76, _))
}
