//! The clauses of a `SELECT`, in the order in which they apply.

use datafusion_common::tree_node::TreeNode;
use datafusion_expr::Expr;
use sqlparser::ast::{self, GroupByExpr};

use super::ordering::{Distinct, Tail};
use super::stages::{Restricted, compute_windows, filter, forbid};
use crate::Result;
use crate::bind::errors::{position_of, refuse};
use crate::bind::from::Rows;
use crate::bind::scope::Scope;
use crate::bind::{Binder, Relation};

/// What a `SELECT` does with the rows of its `FROM`.
#[derive(Default)]
pub(super) struct Clauses<'a> {
    pub items: &'a [ast::SelectItem],
    pub distinct: Option<&'a ast::Distinct>,
    pub condition: Option<&'a ast::Expr>,
    pub group_by: Option<&'a GroupByExpr>,
    pub having: Option<&'a ast::Expr>,
    pub windows: &'a [ast::NamedWindowDefinition],
    pub qualify: Option<&'a ast::Expr>,
}

pub(super) fn has_aggregate(expr: &Expr) -> bool {
    expr.exists(|part| Ok(matches!(part, Expr::AggregateFunction(_)))).unwrap_or(true)
}

impl Binder<'_> {
    pub(super) fn select(
        &mut self,
        select: &ast::Select,
        tail: &Tail<'_>,
        outer: Option<&Scope<'_>>,
    ) -> Result<Relation> {
        let has_distribution =
            !select.cluster_by.is_empty() || !select.distribute_by.is_empty() || !select.sort_by.is_empty();
        refuse(&[
            (select.top.is_some(), "TOP: write LIMIT"),
            (select.into.is_some(), "INTO inside a query"),
            (select.prewhere.is_some(), "PREWHERE: write WHERE"),
            (!select.connect_by.is_empty(), "CONNECT BY: write WITH RECURSIVE"),
            (!select.lateral_views.is_empty(), "LATERAL VIEW: write LATERAL"),
            (has_distribution, "CLUSTER BY, DISTRIBUTE BY or SORT BY"),
            (select.exclude.is_some(), "EXCLUDE after the select list: put it after *"),
            (select.value_table_mode.is_some(), "SELECT AS"),
        ])?;
        let everything = [ast::SelectItem::Wildcard(Default::default())];
        let clauses = Clauses {
            items: if select.flavor == ast::SelectFlavor::FromFirstNoSelect {
                &everything
            } else {
                &select.projection
            },
            distinct: select.distinct.as_ref(),
            condition: select.selection.as_ref(),
            group_by: Some(&select.group_by),
            having: select.having.as_ref(),
            windows: &select.named_window,
            qualify: select.qualify.as_ref(),
        };
        let rows = self.from(&select.from, outer)?;
        self.select_from(rows, &clauses, tail, outer)
    }

    /// A condition of `WHERE`, `ON`, `HAVING` or `QUALIFY`.
    pub(in crate::bind) fn restricted_condition(
        &mut self,
        written: Option<&ast::Expr>,
        restricted: Restricted,
        place: &str,
        scope: &Scope<'_>,
    ) -> Result<Option<Expr>> {
        let Some(written) = written else { return Ok(None) };
        let condition = self.condition(written, scope, place)?;
        forbid(&condition, restricted, place).map_err(|failure| failure.or_position(position_of(written)))?;
        Ok(Some(condition))
    }

    pub(super) fn select_from(
        &mut self,
        rows: Rows,
        clauses: &Clauses<'_>,
        tail: &Tail<'_>,
        outer: Option<&Scope<'_>>,
    ) -> Result<Relation> {
        let scope = Scope { windows: clauses.windows, ..Scope::new(&rows.names, outer) };
        let condition = self.restricted_condition(clauses.condition, Restricted::ALL, "WHERE", &scope)?;
        let mut plan = filter(rows.plan, condition)?;
        let mut outputs = self.select_list(clauses.items, &scope)?;

        let aliases = outputs.clone();
        let scope = Scope { aliases: &aliases, ..scope };
        let mut having = self.restricted_condition(clauses.having, Restricted::WINDOWS, "HAVING", &scope)?;
        let mut qualify = self.restricted_condition(clauses.qualify, Restricted::SETS, "QUALIFY", &scope)?;
        let order = self.order_keys(tail, &mut outputs, &scope)?;
        let distinct = match clauses.distinct {
            None | Some(ast::Distinct::All) => Distinct::No,
            Some(ast::Distinct::Distinct) => Distinct::Rows,
            Some(ast::Distinct::On(keys)) => {
                let keys = keys.iter().map(|key| self.output_for(key, "DISTINCT ON", &mut outputs, &scope));
                Distinct::On(keys.collect::<Result<_>>()?)
            }
        };
        let groups = self.groups(clauses.group_by, &scope)?;

        let mut exprs: Vec<&mut Expr> = outputs.iter_mut().map(|output| &mut output.value.expr).collect();
        exprs.extend(&mut qualify);
        if groups.is_some() || having.is_some() || exprs.iter().any(|expr| has_aggregate(expr)) {
            let has_having = having.is_some();
            exprs.extend(&mut having);
            plan = self.group(plan, groups.unwrap_or_default(), &mut exprs)?;
            if has_having {
                plan = filter(plan, exprs.pop().cloned())?;
            }
        }
        plan = compute_windows(plan, &mut exprs)?;
        if clauses.qualify.is_some() {
            plan = filter(plan, exprs.pop().cloned())?;
        }
        plan = self.expand_sets(plan, &mut exprs)?;
        self.finish(plan, outputs, aliases.len(), &distinct, &order, tail)
    }
}
