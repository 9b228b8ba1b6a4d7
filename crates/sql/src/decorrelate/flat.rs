//! The form of a subquery in which no operator is correlated, and the joins that turn it into one plan.

use datafusion_common::{DFSchemaRef, Result};
use datafusion_expr::{Expr, JoinType, LogicalPlan, SortExpr};

use super::plans::{columns_of, filtered, joined};
use super::references::{Scope, contains_joined_subquery, reads_any, reads_only};

/// `SELECT columns FROM tables LEFT JOIN lookups WHERE conditions ORDER BY order`, for one outer row.
///
/// The plans are uncorrelated, and their columns have generated names. So the expressions can name the columns of the
/// outer row as plain columns too. No expression is volatile.
#[derive(Clone, Default)]
pub(super) struct Flat {
    /// Without any there is one row, as for `SELECT` without `FROM`.
    pub tables: Vec<LogicalPlan>,
    pub lookups: Vec<Lookup>,
    pub conditions: Vec<Expr>,
    /// By their position in the schema of the plan that this stands for.
    pub columns: Vec<Expr>,
    pub order: Vec<SortExpr>,
    /// Whether an outer row is sure to get at most one row.
    pub is_single: bool,
    /// If a table includes the numbered outer rows: its copy of each of their columns.
    pub copies: Option<Scope>,
}

/// The groups of an aggregate without `GROUP BY`. An outer row that matches none still gets a row.
#[derive(Clone)]
pub(super) struct Lookup {
    pub groups: LogicalPlan,
    pub conditions: Vec<Expr>,
}

impl Flat {
    pub fn of_table(table: LogicalPlan) -> Self {
        Self { columns: columns_of(table.schema()), tables: vec![table], ..Self::default() }
    }

    /// `expr` with the [copies](Self::copies) in place of the outer columns.
    pub fn localize(&self, expr: Expr) -> Result<Expr> {
        match &self.copies {
            Some(copies) => copies.substitute(expr),
            None => Ok(expr),
        }
    }

    pub fn localize_all(&self, exprs: Vec<Expr>) -> Result<Vec<Expr>> {
        exprs.into_iter().map(|expr| self.localize(expr)).collect()
    }

    /// Joins the lookups to `plan`, which has the outer columns.
    pub fn join_lookups(&mut self, mut plan: LogicalPlan) -> Result<LogicalPlan> {
        for lookup in std::mem::take(&mut self.lookups) {
            plan = joined(plan, lookup.groups, JoinType::Left, self.localize_all(lookup.conditions)?)?;
        }
        Ok(plan)
    }

    /// Joins the tables to `plan`, each by the conditions that can be evaluated by then. The other conditions stay.
    ///
    /// Also returns whether a condition links each table to those before it, so that there is no cross product.
    pub fn join_tables(&mut self, plan: LogicalPlan) -> Result<(LogicalPlan, bool)> {
        let own = self.take_conditions(&[plan.schema()]);
        let mut plan = filtered(plan, own)?;
        let mut is_connected = true;
        while !self.tables.is_empty() {
            let linked = self.tables.iter().position(|table| self.links(plan.schema(), table.schema()));
            is_connected &= linked.is_some();
            let table = self.tables.remove(linked.unwrap_or(0));
            let own = self.take_conditions(&[table.schema()]);
            let on = self.take_conditions(&[plan.schema(), table.schema()]);
            plan = joined(plan, filtered(table, own)?, JoinType::Inner, on)?;
        }
        Ok((plan, is_connected))
    }

    /// Removes and returns the conditions that read only these columns.
    pub fn take_conditions(&mut self, schemas: &[&DFSchemaRef]) -> Vec<Expr> {
        self.conditions.extract_if(.., |condition| reads_only(condition, schemas)).collect()
    }

    pub fn has_subquery_in_conditions(&self) -> bool {
        self.conditions.iter().any(contains_joined_subquery)
    }

    /// Whether a condition reads both schemas and nothing else.
    pub fn links(&self, left: &DFSchemaRef, right: &DFSchemaRef) -> bool {
        self.conditions.iter().any(|condition| {
            reads_any(condition, left) && reads_any(condition, right) && reads_only(condition, &[left, right])
        })
    }
}
