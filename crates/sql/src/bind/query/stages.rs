//! The operators of a `SELECT` that need no names resolved: filters, projections, windows and sets.
//!
//! An expression is bound with its aggregates, window functions and set-returning functions inside it. Each stage adds
//! the operator that computes one kind of those, and replaces them by its columns.

use std::collections::{HashMap, HashSet};
use std::mem::take;
use std::sync::Arc;

use datafusion_common::tree_node::{Transformed, TreeNode, TreeNodeRecursion};
use datafusion_common::{Column, DFSchema, NullHandling, UnnestOptions};
use datafusion_expr::{EmptyRelation, Expr, Filter, LogicalPlan, Projection, Unnest, Window};

use crate::bind::Binder;
use crate::bind::errors::error;
use crate::{Result, sqlstate};

/// The kinds of call that a clause cannot have.
#[derive(Clone, Copy)]
pub(in crate::bind) struct Restricted {
    pub aggregates: bool,
    pub windows: bool,
    pub sets: bool,
}

impl Restricted {
    pub const ALL: Self = Self { aggregates: true, windows: true, sets: true };
    pub const WINDOWS: Self = Self { aggregates: false, ..Self::ALL };
    pub const ALL_BUT_SETS: Self = Self { sets: false, ..Self::ALL };
    pub const SETS: Self = Self { aggregates: false, windows: false, sets: true };
}

pub(in crate::bind) fn forbid(expr: &Expr, restricted: Restricted, place: &str) -> Result<()> {
    let checked = expr.apply(|part| {
        let (code, what) = match part {
            Expr::AggregateFunction(_) if restricted.aggregates => (sqlstate::GROUPING_ERROR, "an aggregate"),
            Expr::WindowFunction(_) if restricted.windows => (sqlstate::WINDOWING_ERROR, "a window function"),
            Expr::Unnest(_) if restricted.sets => {
                (sqlstate::FEATURE_NOT_SUPPORTED, "a set-returning function")
            }
            _ => return Ok(TreeNodeRecursion::Continue),
        };
        Err(error(code, format!("{what} cannot be used in {place}: compute it in a subquery")).into())
    });
    Ok(checked.map(drop)?)
}

/// One row with no columns.
pub(in crate::bind) fn one_row() -> LogicalPlan {
    LogicalPlan::EmptyRelation(EmptyRelation { produce_one_row: true, schema: Arc::new(DFSchema::empty()) })
}

pub(in crate::bind) fn filter(input: LogicalPlan, condition: Option<Expr>) -> Result<LogicalPlan> {
    match condition {
        Some(condition) => Ok(LogicalPlan::Filter(Filter::try_new(condition, Arc::new(input))?)),
        None => Ok(input),
    }
}

pub(super) fn columns_of(plan: &LogicalPlan) -> Vec<Expr> {
    plan.schema().columns().into_iter().map(Expr::Column).collect()
}

/// Computes `columns`. Each has its name, unless DataFusion would then confuse it with another.
pub(in crate::bind) fn project(input: LogicalPlan, columns: Vec<(String, Expr)>) -> Result<LogicalPlan> {
    let mut uses: HashMap<String, usize> = HashMap::new();
    for (name, _) in &columns {
        *uses.entry(name.clone()).or_default() += 1;
    }
    let mut kept = HashSet::new();
    let mut exprs = Vec::with_capacity(columns.len());
    for (position, (name, expr)) in columns.into_iter().enumerate() {
        let is_unique = uses[&name] == 1;
        exprs.push(match expr.try_as_col() {
            Some(own)
                if own.name == name && (is_unique || own.relation.is_some()) && kept.insert(own.clone()) =>
            {
                expr
            }
            _ if is_unique => expr.alias(name),
            _ => expr.alias(format!("{name}#{}", position + 1)),
        });
    }
    Ok(LogicalPlan::Projection(Projection::try_new(exprs, Arc::new(input))?))
}

/// The columns of `input`, followed by `more`.
pub(super) fn extend(input: LogicalPlan, more: impl IntoIterator<Item = Expr>) -> Result<LogicalPlan> {
    let exprs = columns_of(&input).into_iter().chain(more).collect();
    Ok(LogicalPlan::Projection(Projection::try_new(exprs, Arc::new(input))?))
}

/// The expressions that one operator computes, each of them once.
#[derive(Default)]
pub(super) struct Computed {
    /// Each as it was bound, and the column that holds its value.
    entries: Vec<(Expr, Column)>,
}

impl Computed {
    pub fn find(&self, expr: &Expr) -> Option<&Column> {
        self.entries.iter().find(|(known, _)| known == expr).map(|(_, column)| column)
    }

    /// Adds `expr`, and returns its column. Two volatile calls stay two, however alike they are.
    pub fn add(&mut self, expr: Expr, is_taken: &dyn Fn(&str) -> bool) -> Column {
        if let Some(column) = self.find(&expr)
            && !expr.is_volatile()
        {
            return column.clone();
        }
        let (qualifier, mut name) = expr.qualified_name();
        // DataFusion's names leave out casts, so different expressions can have one name.
        while !matches!(expr, Expr::Column(_) | Expr::Alias(_)) && (is_taken(&name) || self.has_name(&name)) {
            name.push('\'');
        }
        let column = Column::new(qualifier, name);
        self.entries.push((expr, column.clone()));
        column
    }

    pub fn has_name(&self, name: &str) -> bool {
        self.entries.iter().any(|(_, column)| column.name == name)
    }

    pub fn into_exprs(self) -> Vec<Expr> {
        let named = |(expr, column): (Expr, Column)| {
            if expr.qualified_name().1 == column.name { expr } else { expr.alias(column.name) }
        };
        self.entries.into_iter().map(named).collect()
    }
}

/// Applies `rewrite` to each of `exprs` from the top down, and not inside what it has replaced.
pub(super) fn replace_in(
    exprs: &mut [&mut Expr],
    rewrite: &mut dyn FnMut(&Expr) -> Result<Option<Expr>>,
) -> Result<()> {
    for expr in exprs {
        let rewritten = take(*expr).transform_down(|part| {
            Ok(match rewrite(&part)? {
                Some(replacement) => Transformed::new(replacement, true, TreeNodeRecursion::Jump),
                None => Transformed::no(part),
            })
        });
        **expr = rewritten?.data;
    }
    Ok(())
}

/// Adds an operator for each window that the calls in `exprs` have.
pub(super) fn compute_windows(mut plan: LogicalPlan, exprs: &mut [&mut Expr]) -> Result<LogicalPlan> {
    let mut calls = Computed::default();
    let is_taken = |name: &str| plan.schema().has_column_with_unqualified_name(name);
    replace_in(exprs, &mut |part| {
        Ok(matches!(part, Expr::WindowFunction(_)).then(|| Expr::Column(calls.add(part.clone(), &is_taken))))
    })?;
    let window_of = |call: &Expr| match call.clone().unalias() {
        Expr::WindowFunction(call) => Some((call.params.partition_by, call.params.order_by)),
        _ => None,
    };
    let mut remaining = calls.into_exprs();
    // The operators that sort by the most keys come first, so that later ones may find their order there.
    remaining.sort_by_cached_key(|call| {
        window_of(call).map(|keys| std::cmp::Reverse(keys.0.len() + keys.1.len()))
    });
    while let Some(window) = remaining.first().map(window_of) {
        let (alike, others) = remaining.into_iter().partition(|call| window_of(call) == window);
        plan = LogicalPlan::Window(Window::try_new(alike, Arc::new(plan))?);
        remaining = others;
    }
    Ok(plan)
}

fn is_innermost_set(expr: &Expr) -> Result<bool> {
    let Expr::Unnest(set) = expr else { return Ok(false) };
    Ok(!set.expr.exists(|part| Ok(matches!(part, Expr::Unnest(_))))?)
}

impl Binder<'_> {
    /// Makes rows of the set-returning calls in `exprs`. Calls side by side advance together, and the shorter ones
    /// are padded with NULL.
    pub(in crate::bind) fn expand_sets(
        &mut self,
        mut plan: LogicalPlan,
        exprs: &mut [&mut Expr],
    ) -> Result<LogicalPlan> {
        loop {
            let mut lists: Vec<(Expr, Column)> = Vec::new();
            replace_in(exprs, &mut |part| {
                let (Expr::Unnest(set), true) = (part, is_innermost_set(part)?) else { return Ok(None) };
                let position = lists.iter().position(|(list, _)| *list == *set.expr).unwrap_or(lists.len());
                if position == lists.len() {
                    lists.push((set.expr.as_ref().clone(), Column::from_name(self.new_name("set"))));
                }
                Ok(Some(Expr::Column(lists[position].1.clone())))
            })?;
            if lists.is_empty() {
                return Ok(plan);
            }
            let columns = lists.iter().map(|(_, column)| column.clone()).collect();
            let input = extend(plan, lists.into_iter().map(|(list, column)| list.alias(column.name)))?;
            let options = UnnestOptions { null_handling: NullHandling::Drop, recursions: Vec::new() };
            plan = LogicalPlan::Unnest(Unnest::try_new(Arc::new(input), columns, options)?);
            self.columns.add(plan.schema());
        }
    }
}
