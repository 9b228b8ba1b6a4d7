//! Building a logical plan one operator at a time.

use std::fmt;

use datafusion_common::tree_node::{Transformed, TreeNode};
use datafusion_common::{Column, DFSchema, TableReference};
use datafusion_expr::{Expr, JoinType, LogicalPlan, LogicalPlanBuilder, SortExpr};
use kelir_sql::volatile::with_new_calls;

use super::closure::{RowFn, closure};
use crate::Result;
use crate::context::Context;
use crate::logical::pin;
use crate::platform::PlatformId;

/// A query that is being built. Nothing runs until its rows, its count or its plan are asked for.
///
/// Columns are named by [`col`](crate::col), as `name` or `table.name`, in any letter case. Where two names
/// differ only in case, the case must match.
///
/// ```
/// use kelir_core::{Context, Wait, col, lit};
///
/// let numbers = Context::new().sql("SELECT 2 AS n").wait()?;
/// let doubled = numbers.filter(col("n").gt(lit(1)))?.with_column("twice", col("n") * lit(2))?;
/// assert_eq!(doubled.schema()?.field(1).name(), "twice");
/// # Ok::<(), kelir_core::Error>(())
/// ```
#[derive(Clone)]
pub struct Frame {
    pub(super) context: Context,
    pub(super) plan: LogicalPlan,
}

impl fmt::Debug for Frame {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.plan.display_indent())
    }
}

impl Frame {
    /// The frame of a logical plan, such as a plugin's own operator on top of other frames' plans.
    pub fn new(context: &Context, plan: LogicalPlan) -> Self {
        Self { context: context.clone(), plan }
    }

    /// The logical plan.
    pub fn plan(&self) -> &LogicalPlan {
        &self.plan
    }

    /// The context that it runs in.
    pub fn context(&self) -> &Context {
        &self.context
    }

    /// `expr` with each column spelt and qualified as it is in this frame.
    pub fn resolve(&self, expr: Expr) -> Result<Expr> {
        resolve(expr, self.plan.schema())
    }

    fn resolve_all(&self, exprs: impl IntoIterator<Item = Expr>) -> Result<Vec<Expr>> {
        exprs.into_iter().map(|expr| self.resolve(expr)).collect()
    }

    fn then(
        self,
        add: impl FnOnce(LogicalPlanBuilder) -> datafusion_common::Result<LogicalPlanBuilder>,
    ) -> Result<Self> {
        Ok(Self { plan: add(self.plan.into())?.build()?, ..self })
    }

    /// Pins the last operator to a platform. The query fails if that platform cannot run it.
    ///
    /// The operator also stays where it is: no filter or limit is moved past it.
    pub fn on(self, platform: PlatformId) -> Result<Self> {
        Ok(Self { plan: pin(self.plan, platform)?, ..self })
    }

    /// Qualifies all columns by `name`.
    pub fn alias(self, name: &str) -> Result<Self> {
        self.then(|plan| plan.alias(TableReference::bare(name)))
    }

    /// Keeps the rows for which `predicate` is true.
    pub fn filter(self, predicate: Expr) -> Result<Self> {
        let predicate = self.resolve(predicate)?;
        self.then(|plan| plan.filter(predicate))
    }

    /// Keeps the rows for whose `arguments` a Rust closure returns true.
    pub fn filter_with<A>(
        self,
        arguments: impl IntoIterator<Item = Expr>,
        keep: impl RowFn<A, Output = bool>,
    ) -> Result<Self> {
        self.filter(closure(arguments, keep)?)
    }

    /// Computes these columns, and drops the others.
    pub fn select(self, columns: impl IntoIterator<Item = Expr>) -> Result<Self> {
        let columns = self.resolve_all(columns)?;
        self.then(|plan| plan.project(columns))
    }

    /// Adds a column at the end, in place of any other of that name.
    pub fn with_column(self, name: &str, value: Expr) -> Result<Self> {
        let others = self.plan.schema().columns().into_iter().filter(|column| column.name != name);
        // The new column takes the qualifier of the others. Without one, a join with a column of the same name
        // would be ambiguous.
        let tables: Vec<_> = self.plan.schema().columns().into_iter().map(|column| column.relation).collect();
        let table =
            tables.first().filter(|first| tables.iter().all(|table| table == *first)).cloned().flatten();
        self.select(others.map(Expr::Column).chain([value.alias_qualified(table, name)]))
    }

    /// Adds a column that a Rust closure computes from `arguments`.
    pub fn map<A>(
        self,
        name: &str,
        arguments: impl IntoIterator<Item = Expr>,
        compute: impl RowFn<A>,
    ) -> Result<Self> {
        self.with_column(name, closure(arguments, compute)?)
    }

    /// Prepares this frame to be joined to `left`: if their column names clash, it gets the alias `right`.
    pub fn beside(self, left: &Frame) -> Result<Self> {
        if left.plan.schema().join(self.plan.schema()).is_ok() { Ok(self) } else { self.alias("right") }
    }

    /// Joins on a condition. In a self-join, the columns of the right side are `right.name`.
    pub fn join(self, right: Frame, join_type: JoinType, condition: Expr) -> Result<Self> {
        let right = right.beside(&self)?.plan;
        let condition = resolve(condition, &self.plan.schema().join(right.schema())?)?;
        self.then(|plan| plan.join_on(right, join_type, [condition]))
    }

    /// One row for each group, or for all rows if there are no `groups`.
    pub fn aggregate(
        self,
        groups: impl IntoIterator<Item = Expr>,
        aggregates: impl IntoIterator<Item = Expr>,
    ) -> Result<Self> {
        let groups = self.resolve_all(groups)?;
        let aggregates = self.resolve_all(aggregates)?;
        self.then(|plan| plan.aggregate(groups, aggregates))
    }

    /// Sorts by keys such as `col("name").sort(true, false)`: ascending, NULLs last.
    pub fn sort(self, keys: impl IntoIterator<Item = SortExpr>) -> Result<Self> {
        let keys = keys
            .into_iter()
            .map(|key| Ok(SortExpr { expr: self.resolve(key.expr)?, ..key }))
            .collect::<Result<Vec<_>>>()?;
        self.then(|plan| plan.sort(keys))
    }

    /// Keeps the first `rows`.
    pub fn limit(self, rows: usize) -> Result<Self> {
        self.then(|plan| plan.limit(0, Some(rows.min(i64::MAX as usize))))
    }

    /// The rows of both, duplicates included. Columns are matched by position.
    pub fn union(self, other: Frame) -> Result<Self> {
        self.then(|plan| plan.union(other.plan))
    }
}

fn resolve(expr: Expr, schema: &DFSchema) -> Result<Expr> {
    let resolved = expr.transform_up(|expr| {
        let Expr::Column(wanted) = expr else {
            return Ok(Transformed::no(expr));
        };
        let same_table = |known: &Column| match (&wanted.relation, &known.relation) {
            (Some(wanted), Some(known)) => wanted.table().eq_ignore_ascii_case(known.table()),
            (wanted, _) => wanted.is_none(),
        };
        let mut alike = schema.columns();
        alike.retain(|known| known.name.eq_ignore_ascii_case(&wanted.name) && same_table(known));
        let column = match <[Column; 1]>::try_from(alike) {
            Ok([only]) => only,
            Err(_) => schema.qualified_field_from_column(&wanted)?.into(),
        };
        Ok(Transformed::yes(Expr::Column(column)))
    });
    Ok(with_new_calls(resolved?.data)?)
}
