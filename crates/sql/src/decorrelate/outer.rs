//! The outer rows, and their numbering for the subqueries that cannot do without them.

use std::mem::take;

use datafusion_common::Result;
use datafusion_expr::{Expr, LogicalPlan};
use kelir_functions::ROW_ID;

use super::flat::Flat;
use super::operators::Decorrelator;
use super::plans::{columns_of, filtered};
use super::references::{Scope, reads_any, reads_only};

/// The rows for which subqueries are computed.
pub(super) struct Outer<'a> {
    pub context: &'a Decorrelator<'a>,
    /// With the subqueries that have been joined so far.
    pub plan: LogicalPlan,
    /// The plan as it was when it was numbered, and the number. All subqueries of an operator read this one.
    numbered: Option<(LogicalPlan, Expr)>,
    /// Whether lists may be unnested right in `plan`, which repeats and drops its rows.
    pub may_unnest_in_place: bool,
}

impl<'a> Outer<'a> {
    pub fn new(context: &'a Decorrelator<'a>, plan: LogicalPlan) -> Self {
        Self { context, plan, numbered: None, may_unnest_in_place: false }
    }

    pub fn is_read_by(&self, expr: &Expr) -> bool {
        reads_any(expr, self.plan.schema())
    }

    pub fn has_all_columns_of(&self, expr: &Expr) -> bool {
        reads_only(expr, &[self.plan.schema()])
    }

    fn numbered(&mut self) -> Result<(LogicalPlan, Expr)> {
        if let Some(numbered) = &self.numbered {
            return Ok(numbered.clone());
        }
        let number = self.context.add_column(&mut self.plan, ROW_ID.call(Vec::new()), "row")?;
        self.plan = self.context.shared(self.plan.clone())?;
        Ok(self.numbered.insert((self.plan.clone(), Expr::Column(number))).clone())
    }

    pub fn is_numbered(&self) -> bool {
        self.numbered.is_some()
    }

    /// The column that tells the outer rows apart.
    pub fn number(&mut self) -> Result<Expr> {
        Ok(self.numbered()?.1)
    }

    /// Joins the numbered outer rows into `flat`. It then has one table, and its one condition is on the number.
    ///
    /// Its columns still name the outer row itself, so a large geometry is not carried through a sort or a group.
    pub fn bind(&mut self, flat: &mut Flat) -> Result<()> {
        let (numbered, number) = self.numbered()?;
        if flat.copies.is_none() {
            let copy = self.context.renamed(numbered.clone())?;
            flat.copies = Some(Scope::new(numbered.schema(), columns_of(copy.schema())));
            flat.tables.insert(0, copy);
        }
        let copied_number = flat.localize(number.clone())?;
        let link = number.eq(copied_number.clone());
        let mut conditions = take(&mut flat.conditions);
        conditions.retain(|condition| *condition != link);
        flat.conditions = flat.localize_all(conditions)?;

        let with_copies = flat.tables.iter().position(|table| reads_any(&copied_number, table.schema()));
        let first = flat.tables.remove(with_copies.unwrap_or(0));
        flat.tables = vec![Self::join_all(first, flat)?];
        flat.conditions = vec![link];
        Ok(())
    }

    /// The inner join of `flat` with `plan`, which has the outer columns. Only the columns of `flat` remain in it.
    pub fn join_all(plan: LogicalPlan, flat: &mut Flat) -> Result<LogicalPlan> {
        let plan = flat.join_lookups(plan)?;
        let (plan, _) = flat.join_tables(plan)?;
        filtered(plan, take(&mut flat.conditions))
    }

    /// Leaves `flat` with one table, no lookup, and only conditions that read the outer row and have no subquery.
    ///
    /// It is [bound](Self::bind) only if that takes the outer rows, as when nothing else links its tables.
    pub fn collapse(&mut self, flat: &mut Flat) -> Result<()> {
        if flat.copies.is_none() && flat.lookups.is_empty() && !flat.tables.is_empty() {
            let mut collapsed = flat.clone();
            let first = collapsed.tables.remove(0);
            let (table, is_connected) = collapsed.join_tables(first)?;
            if (is_connected || collapsed.conditions.is_empty()) && !collapsed.has_subquery_in_conditions() {
                *flat = Flat { tables: vec![table], ..collapsed };
                return Ok(());
            }
        }
        self.bind(flat)
    }

    /// [Collapses](Self::collapse) `flat`, and returns `exprs` in a form that its table can evaluate.
    pub fn bring_into(&mut self, flat: &mut Flat, exprs: Vec<Expr>) -> Result<Vec<Expr>> {
        // A volatile call is evaluated anew for each outer row.
        if exprs.iter().any(|expr| self.is_read_by(expr) || expr.is_volatile()) {
            self.bind(flat)?;
        } else {
            self.collapse(flat)?;
        }
        flat.localize_all(exprs)
    }

    /// Replaces each of `values` that passes `test` by a column of `flat`, computed once for each outer and inner row.
    pub fn materialize(
        &mut self,
        flat: &mut Flat,
        values: &mut [Expr],
        test: fn(&Expr) -> bool,
    ) -> Result<()> {
        let mut chosen: Vec<&mut Expr> = values.iter_mut().filter(|value| test(value)).collect();
        if chosen.is_empty() {
            return Ok(());
        }
        self.bind(flat)?;
        for value in &mut chosen {
            **value = flat.localize(take(&mut **value))?;
        }
        self.context.compute(&mut flat.tables[0], chosen)
    }
}
