//! Binding a query: its CTEs, its body, and the clauses that order and limit its rows.

mod aggregation;
mod column_names;
mod ctes;
mod grouping;
mod order_keys;
mod ordering;
mod pipes;
mod select;
mod select_list;
mod set_operations;
mod stages;
mod values;

use sqlparser::ast::{self, SetExpr};

pub(super) use self::ctes::Cte;
use self::ordering::Tail;
pub(super) use self::stages::{Restricted, filter, forbid, one_row, project};
use super::errors::{position_of_body, refuse, unsupported};
use super::scope::Scope;
use super::{Binder, Relation};
use crate::{Result, stack};

/// The stack that one level of subqueries may take in unoptimized code, with a wide margin.
const STACK_PER_LEVEL: usize = 1 << 20;

impl Binder<'_> {
    /// `outer` has the names of the queries around this one.
    pub(super) fn query(&mut self, query: &ast::Query, outer: Option<&Scope<'_>>) -> Result<Relation> {
        refuse(&[
            (query.settings.is_some(), "SETTINGS"),
            (
                query.format_clause.is_some() || query.for_clause.is_some(),
                "clause for the format of the output",
            ),
            (!query.locks.is_empty(), "FOR UPDATE or FOR SHARE: a query takes no locks"),
        ])?;
        let visible_ctes = self.ctes.len();
        let relation = stack::with(STACK_PER_LEVEL, || {
            if let Some(with) = &query.with {
                self.add_ctes(with, outer)?;
            }
            let tail = self.tail(query, outer)?;
            let relation = self.body(&query.body, &tail, outer)?;
            self.pipes(relation, query, outer)
        });
        self.ctes.truncate(visible_ctes);
        relation.map_err(|failure| failure.or_position(position_of_body(&query.body)))
    }

    fn body(&mut self, body: &SetExpr, tail: &Tail<'_>, outer: Option<&Scope<'_>>) -> Result<Relation> {
        let relation = match body {
            SetExpr::Select(select) => return self.select(select, tail, outer),
            SetExpr::Query(query) => self.query(query, outer)?,
            SetExpr::Values(values) => self.values(values, outer)?,
            SetExpr::SetOperation { left, op, set_quantifier, right } => {
                let left = stack::with(STACK_PER_LEVEL, || self.body(left, &Tail::default(), outer))?;
                let right = self.body(right, &Tail::default(), outer)?;
                self.set_operation(left, *op, *set_quantifier, right)?
            }
            other => return Err(unsupported(format_args!("{:.40} inside a query", other.to_string()))),
        };
        self.order_relation(relation, tail, outer)
    }
}
