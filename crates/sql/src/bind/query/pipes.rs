//! DataFusion's pipe operators, as in `FROM t |> WHERE x > 1 |> SELECT y`. Each is a `SELECT` of one clause.

use sqlparser::ast::{self, GroupByExpr, OrderByKind, PipeOperator, SelectItem, SetOperator};

use super::ordering::Tail;
use super::select::Clauses;
use crate::Result;
use crate::bind::errors::unsupported;
use crate::bind::scope::Scope;
use crate::bind::{Binder, Relation, normalized};

/// The name of the only table of `query`, which the steps after it can still use.
fn only_table(query: &ast::Query) -> Option<String> {
    let [ast::TableWithJoins { relation, .. }] = &query.body.as_select()?.from[..] else { return None };
    match relation {
        ast::TableFactor::Table { alias: Some(alias), .. } => Some(normalized(&alias.name)),
        ast::TableFactor::Table { name, .. } => name.0.last()?.as_ident().map(normalized),
        _ => None,
    }
}

fn item_of(written: &ast::ExprWithAliasAndOrderBy) -> SelectItem {
    let expr = written.expr.expr.clone();
    match &written.expr.alias {
        Some(alias) => SelectItem::ExprWithAlias { expr, alias: alias.clone() },
        None => SelectItem::UnnamedExpr(expr),
    }
}

impl Binder<'_> {
    pub(super) fn pipes(
        &mut self,
        mut relation: Relation,
        query: &ast::Query,
        outer: Option<&Scope<'_>>,
    ) -> Result<Relation> {
        let mut name = only_table(query).unwrap_or_default();
        for step in &query.pipe_operators {
            let (op, quantifier, others) = match step {
                PipeOperator::Union { set_quantifier, queries } => {
                    (SetOperator::Union, set_quantifier, queries)
                }
                PipeOperator::Intersect { set_quantifier, queries } => {
                    (SetOperator::Intersect, set_quantifier, queries)
                }
                PipeOperator::Except { set_quantifier, queries } => {
                    (SetOperator::Except, set_quantifier, queries)
                }
                PipeOperator::As { alias } => {
                    name = normalized(alias);
                    continue;
                }
                other => {
                    relation = self.pipe(relation, &name, other, outer)?;
                    continue;
                }
            };
            for other in others {
                let other = self.query(other, outer)?;
                relation = self.set_operation(relation, op, *quantifier, other)?;
            }
        }
        Ok(relation)
    }

    fn pipe(
        &mut self,
        input: Relation,
        name: &str,
        step: &PipeOperator,
        outer: Option<&Scope<'_>>,
    ) -> Result<Relation> {
        let mut rows = self.rows_named(input, name)?;
        let mut items = vec![SelectItem::Wildcard(Default::default())];
        let mut condition = None;
        let mut group_by = None;
        let mut order = None;
        let mut tail = Tail::default();
        match step {
            PipeOperator::Where { expr } => condition = Some(expr),
            PipeOperator::Select { exprs } => items.clone_from(exprs),
            PipeOperator::Extend { exprs } => items.extend_from_slice(exprs),
            PipeOperator::OrderBy { exprs } => order = Some(OrderByKind::Expressions(exprs.clone())),
            PipeOperator::Limit { expr, offset } => {
                tail.limit = self.row_count(expr, "LIMIT")?;
                tail.offset =
                    offset.as_ref().map(|count| self.row_count(count, "OFFSET")).transpose()?.flatten();
            }
            PipeOperator::Aggregate { full_table_exprs, group_by_expr } => {
                items = group_by_expr.iter().chain(full_table_exprs).map(item_of).collect();
                let keys = group_by_expr.iter().map(|key| key.expr.expr.clone()).collect();
                group_by = Some(GroupByExpr::Expressions(keys, Vec::new()));
            }
            PipeOperator::Join(join) => rows = self.join(rows, &Default::default(), join, outer)?,
            other => {
                return Err(unsupported(format_args!("pipe operator such as {:.40}", other.to_string())));
            }
        }
        let clauses = Clauses { items: &items, condition, group_by: group_by.as_ref(), ..Clauses::default() };
        self.select_from(rows, &clauses, &Tail { order: order.as_ref(), ..tail }, outer)
    }
}
