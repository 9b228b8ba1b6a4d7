//! The order of a sorted subquery, for the operators that read it directly.
//!
//! No platform keeps rows in order on their way into an aggregate or a window. So the keys of the sort become
//! hidden columns, which pass through projections, filters, limits and windows, and the reader sorts by those:
//!
//! ```text
//! Aggregate van, ST_MakeLine(geom)        Aggregate van, ST_MakeLine(geom ORDER BY __sort_key_1)
//!   Projection van, geom                    Projection van, geom, __sort_key_1
//!     Sort seen                               Projection van, geom, seen, seen AS __sort_key_1
//! ```
//!
//! The pass leaves a sort alone if only the result, or a limit right above the sort, depends on the order. A sort
//! that nothing depends on, as under a join or under `sum`, is dropped.

use std::sync::Arc;

use datafusion_common::tree_node::{Transformed, TreeNode};
use datafusion_common::{Column, Result};
use datafusion_expr::expr::{AggregateFunction, WindowFunction};
use datafusion_expr::expr_rewriter::NamePreserver;
use datafusion_expr::utils::AggregateOrderSensitivity::{Beneficial, SoftRequirement};
use datafusion_expr::{
    Aggregate, AggregateUDF, Expr, Limit, LogicalPlan, Projection, Sort, SortExpr, Window, WindowFrame,
    WindowFrameUnits, WindowFunctionDefinition,
};

use super::set_order::sort_sets_for_aggregates;
use crate::decorrelate::has_joined_subquery;
use crate::stack;
use crate::tree::any_operator;

/// Window functions that go by the position of a row in its partition, whatever the frame.
const BY_POSITION: [&str; 4] = ["row_number", "lag", "lead", "ntile"];

/// Window functions that take the value at a position in the frame.
const BY_FRAME: [&str; 3] = ["first_value", "last_value", "nth_value"];

/// An extension node that passes its input on unchanged, and only tells the physical planner something about it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Marker {
    /// Its input has several readers, and all copies of that input must stay equal.
    Shared,
    /// The operator below is pinned to a platform.
    PinStart,
    /// The pin of the operator above ends here.
    PinEnd,
}

/// Gives the keys of each sorted subquery to the operator that depends on its order, and drops unused sorts.
///
/// Runs after type coercion, before any operator has been moved. `marker_of` recognizes the caller's markers.
pub fn propagate_sort_keys(
    plan: LogicalPlan,
    marker_of: fn(&LogicalPlan) -> Option<Marker>,
) -> Result<LogicalPlan> {
    if !any_operator(&plan, |operator| matches!(operator, LogicalPlan::Sort(_) | LogicalPlan::Unnest(_))) {
        return Ok(plan);
    }
    stack::with(stack::needed_for(&plan), || {
        Propagation { marker_of }.rewrite(sort_sets_for_aggregates(plan)?, true)
    })
}

#[derive(Clone, Copy)]
struct Propagation {
    marker_of: fn(&LogicalPlan) -> Option<Marker>,
}

impl Propagation {
    fn marker(self, plan: &LogicalPlan) -> Option<Marker> {
        (self.marker_of)(plan)
    }

    /// The keys of the sort whose order the rows of `plan` have.
    fn order_of(self, mut plan: &LogicalPlan) -> Option<&[SortExpr]> {
        loop {
            plan = match plan {
                LogicalPlan::Sort(sort) => return Some(&sort.expr),
                LogicalPlan::Projection(_)
                | LogicalPlan::Filter(_)
                | LogicalPlan::SubqueryAlias(_)
                | LogicalPlan::Limit(_)
                | LogicalPlan::Window(_) => plan.inputs()[0],
                _ if self.marker(plan).is_some() => plan.inputs()[0],
                _ => return None,
            };
        }
    }

    /// `plan` with the same columns. Its rows come in their order only if it `must_sort`.
    fn rewrite(self, plan: LogicalPlan, must_sort: bool) -> Result<LogicalPlan> {
        let needs_keys = match &plan {
            LogicalPlan::Limit(limit) => !is_merged_with_sort(limit),
            LogicalPlan::Window(window) => must_sort || window.window_expr.iter().any(lacks_order),
            // The join that a subquery becomes keeps no order.
            LogicalPlan::Projection(_) | LogicalPlan::Filter(_) => must_sort && has_joined_subquery(&plan),
            // All copies must come out equal, whatever their readers need.
            other => self.marker(other) == Some(Marker::Shared),
        };
        if needs_keys && let Some(order) = self.order_of(&plan).map(<[SortExpr]>::to_vec) {
            let columns = columns_of(&plan);
            return project(self.with_keys(plan, &order, must_sort)?, columns);
        }
        let plan = self.rewrite_subqueries(plan)?;
        let must_sort_inputs = match &plan {
            LogicalPlan::Sort(sort) if !must_sort && sort.fetch.is_none() => {
                return self.rewrite(sort.input.as_ref().clone(), false);
            }
            LogicalPlan::Aggregate(aggregate)
                if aggregate.aggr_expr.iter().any(lacks_order)
                    && let Some(order) = self.order_of(&aggregate.input) =>
            {
                return self.ordered_aggregate(aggregate, order);
            }
            LogicalPlan::Limit(_) => true,
            LogicalPlan::Projection(_) | LogicalPlan::Filter(_) | LogicalPlan::SubqueryAlias(_) => must_sort,
            _ if matches!(self.marker(&plan), Some(Marker::PinStart | Marker::PinEnd)) => {
                must_sort || self.is_pinned_sort(&plan)
            }
            // A plugin's operator may rely on the order of its input.
            LogicalPlan::Extension(_) => self.marker(&plan) != Some(Marker::Shared),
            _ => false,
        };
        Ok(plan.map_children(|input| self.rewrite(input, must_sort_inputs).map(Transformed::yes))?.data)
    }

    fn rewrite_subqueries(self, plan: LogicalPlan) -> Result<LogicalPlan> {
        Ok(plan.map_subqueries(|subquery| self.rewrite(subquery, false).map(Transformed::yes))?.data)
    }

    /// A pin has a projection between itself and its operator.
    fn is_pinned_sort(self, plan: &LogicalPlan) -> bool {
        self.marker(plan) == Some(Marker::PinStart)
            && matches!(plan.inputs()[0].inputs()[..], [LogicalPlan::Sort(_)])
    }

    /// `plan`, whose rows have `order`, with a hidden column for each key. They come in that order only if it
    /// `must_sort`.
    fn with_keys(self, plan: LogicalPlan, order: &[SortExpr], must_sort: bool) -> Result<LogicalPlan> {
        let plan = self.rewrite_subqueries(plan)?;
        let input = plan.inputs()[0].clone();
        let over = |input: LogicalPlan| plan.with_new_exprs(plan.expressions(), vec![input]);
        let unsorted = match &plan {
            LogicalPlan::Sort(sort) => {
                let keys = sort
                    .expr
                    .iter()
                    .enumerate()
                    .map(|(i, key)| key.expr.clone().unalias().alias(key_name(i)));
                let columns = columns_of(&input).into_iter().chain(keys).collect();
                let keyed = project(self.rewrite(input, false)?, columns)?;
                if sort.fetch.is_some() {
                    return sorted(keyed, order, sort.fetch);
                }
                keyed
            }
            LogicalPlan::Projection(projection) => {
                let keeps_order = !has_joined_subquery(&plan);
                let input = self.with_keys(input, order, must_sort && keeps_order)?;
                let keys = hidden_keys(&input, order)?.into_iter().map(|key| key.expr);
                let keyed = project(input, projection.expr.iter().cloned().chain(keys).collect())?;
                if keeps_order {
                    return Ok(keyed);
                }
                keyed
            }
            LogicalPlan::SubqueryAlias(_) => return over(self.with_keys(input, order, must_sort)?),
            LogicalPlan::Limit(limit) if limit.fetch.is_some() => {
                return over(self.with_keys(input, order, true)?);
            }
            LogicalPlan::Limit(_) => return over(sorted(self.with_keys(input, order, false)?, order, None)?),
            LogicalPlan::Window(window) => {
                ordered_window(window, self.with_keys(input, order, false)?, order)?
            }
            _ if self.is_pinned_sort(&plan) => return over(self.with_keys(input, order, true)?),
            // A new sort must not come under the pin of the operator above.
            _ if self.marker(&plan) == Some(Marker::PinEnd) => {
                return over(self.with_keys(input, order, must_sort)?);
            }
            _ => over(self.with_keys(input, order, false)?)?,
        };
        if must_sort { sorted(unsorted, order, None) } else { Ok(unsorted) }
    }

    fn ordered_aggregate(self, aggregate: &Aggregate, order: &[SortExpr]) -> Result<LogicalPlan> {
        let input = self.with_keys(aggregate.input.as_ref().clone(), order, false)?;
        let calls = with_order(aggregate.aggr_expr.clone(), &hidden_keys(&input, order)?)?;
        Aggregate::try_new(Arc::new(input), aggregate.group_expr.clone(), calls).map(LogicalPlan::Aggregate)
    }
}

/// Whether `ORDER BY` in a call of `function` decides its result. DataFusion's hard requirement says
/// nothing here: it is the default, which even `count` has.
pub fn depends_on_order(function: &AggregateUDF) -> bool {
    matches!(function.name(), "string_agg" | "nth_value")
        || matches!(function.order_sensitivity(), SoftRequirement | Beneficial)
}

/// Whether nothing stays between `limit` and its sort. DataFusion moves a limit through projections, unless it
/// has only an offset.
fn is_merged_with_sort(limit: &Limit) -> bool {
    let mut below = limit.input.as_ref();
    while limit.fetch.is_some() && matches!(below, LogicalPlan::Projection(_) | LogicalPlan::SubqueryAlias(_))
    {
        below = below.inputs()[0];
    }
    matches!(below, LogicalPlan::Sort(_) | LogicalPlan::Limit(_))
}

fn key_name(position: usize) -> String {
    format!("__sort_key_{}", position + 1)
}

/// `order` in terms of the hidden columns of `plan`.
fn hidden_keys(plan: &LogicalPlan, order: &[SortExpr]) -> Result<Vec<SortExpr>> {
    let mut keys = Vec::with_capacity(order.len());
    for (position, key) in order.iter().enumerate() {
        let column = Column::from(plan.schema().qualified_field_with_unqualified_name(&key_name(position))?);
        keys.push(SortExpr::new(Expr::Column(column), key.asc, key.nulls_first));
    }
    Ok(keys)
}

fn columns_of(plan: &LogicalPlan) -> Vec<Expr> {
    plan.schema().columns().into_iter().map(Expr::Column).collect()
}

fn project(input: LogicalPlan, columns: Vec<Expr>) -> Result<LogicalPlan> {
    Projection::try_new(columns, Arc::new(input)).map(LogicalPlan::Projection)
}

fn sorted(input: LogicalPlan, order: &[SortExpr], fetch: Option<usize>) -> Result<LogicalPlan> {
    Ok(LogicalPlan::Sort(Sort { expr: hidden_keys(&input, order)?, input: Arc::new(input), fetch }))
}

/// The calls of one operator must all sort alike, so those that take no notice of the order get their own.
fn ordered_window(window: &Window, mut input: LogicalPlan, order: &[SortExpr]) -> Result<LogicalPlan> {
    let (ordered, others): (Vec<_>, Vec<_>) = window.window_expr.iter().cloned().partition(lacks_order);
    let ordered = with_order(ordered, &hidden_keys(&input, order)?)?;
    for calls in [ordered, others] {
        if !calls.is_empty() {
            input = LogicalPlan::Window(Window::try_new(calls, Arc::new(input))?);
        }
    }
    Ok(input)
}

/// Whether the result of a call of an aggregate or a window function can depend on the order of the input.
pub(super) fn lacks_order(call: &Expr) -> bool {
    match call {
        Expr::Alias(alias) => lacks_order(&alias.expr),
        Expr::AggregateFunction(AggregateFunction { func, params }) => {
            depends_on_order(func) && params.order_by.is_empty() && !params.distinct
        }
        Expr::WindowFunction(call) => {
            let is_whole = spans_partition(call);
            let counts_rows = call.params.window_frame.units == WindowFrameUnits::Rows;
            match &call.fun {
                WindowFunctionDefinition::AggregateUDF(function) if is_whole => depends_on_order(function),
                WindowFunctionDefinition::AggregateUDF(_) => counts_rows,
                WindowFunctionDefinition::WindowUDF(function) => {
                    BY_POSITION.contains(&function.name())
                        || (BY_FRAME.contains(&function.name()) && (is_whole || counts_rows))
                }
            }
        }
        _ => false,
    }
}

/// Whether the frame is the whole partition for every row.
fn spans_partition(call: &WindowFunction) -> bool {
    let frame = &call.params.window_frame;
    let are_all_peers = frame.units == WindowFrameUnits::Range
        && frame.can_accept_multi_orderby()
        && call.params.order_by.iter().all(|key| key.expr.as_literal().is_some());
    are_all_peers || (frame.start_bound.is_unbounded() && frame.end_bound.is_unbounded())
}

/// Adds `keys` to each call that [lacks an order](lacks_order). The names of the results stay.
fn with_order(calls: Vec<Expr>, keys: &[SortExpr]) -> Result<Vec<Expr>> {
    let add_keys = |mut part: Expr| {
        match &mut part {
            Expr::AggregateFunction(call) => call.params.order_by.extend_from_slice(keys),
            Expr::WindowFunction(call) => {
                // Further keys would change which rows are peers, which only a frame of rows ignores.
                if call.params.window_frame.units != WindowFrameUnits::Rows {
                    call.params.window_frame = WindowFrame::new((!spans_partition(call)).then_some(true));
                }
                call.params.order_by.extend_from_slice(keys);
            }
            _ => return Ok(Transformed::no(part)),
        }
        Ok(Transformed::yes(part))
    };
    let mut ordered = Vec::with_capacity(calls.len());
    for mut call in calls {
        if lacks_order(&call) {
            let name = NamePreserver::new_for_projection().save(&call);
            call = name.restore(call.transform_up(add_keys)?.data);
        }
        ordered.push(call);
    }
    Ok(ordered)
}
