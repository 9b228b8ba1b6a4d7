//! Binding `FROM`: tables, subqueries, functions and the joins between them.

mod functions;
mod joins;

use std::sync::Arc;

use datafusion_common::{Column, TableReference};
use datafusion_expr::{Expr, JoinType, LogicalPlan, Projection, SubqueryAlias, lit};
use kelir_functions::Type;
use sqlparser::ast::{self, TableFactor};

use super::errors::{error, position_of_name, refuse, unsupported};
use super::query::one_row;
use super::scope::{Namespace, Range, Scope};
use super::{Binder, Relation, normalized, result, table_key};
use crate::volatile::new_reference;
use crate::{Result, sqlstate};

const PRESENCE_COLUMN: &str = "__row";

/// The rows of a part of `FROM`, with the names for their columns.
pub(super) struct Rows {
    pub plan: LogicalPlan,
    pub names: Namespace,
}

/// Applies the column list of an alias, which may be shorter than the relation.
pub(super) fn rename_columns(mut relation: Relation, alias: &ast::TableAlias) -> Result<Relation> {
    if alias.columns.len() > relation.columns.len() {
        let message = format!(
            "{} has {} columns, but {} names",
            alias.name,
            relation.columns.len(),
            alias.columns.len()
        );
        return Err(error(sqlstate::INVALID_COLUMN_REFERENCE, message));
    }
    for ((name, _), written) in relation.columns.iter_mut().zip(&alias.columns) {
        *name = normalized(&written.name);
    }
    Ok(relation)
}

impl Binder<'_> {
    pub(super) fn from(&mut self, items: &[ast::TableWithJoins], outer: Option<&Scope<'_>>) -> Result<Rows> {
        let mut so_far: Option<Rows> = None;
        for item in items {
            so_far = Some(match so_far {
                None => self.join_tree(item, outer)?,
                Some(left) if joins::may_read_earlier_items(item) => self.continued(left, item, outer)?,
                Some(left) => {
                    let right = self.join_tree(item, outer)?;
                    joins::cross(left, right)?
                }
            });
        }
        Ok(so_far.unwrap_or_else(|| Rows { plan: one_row(), names: Namespace::default() }))
    }

    fn join_tree(&mut self, item: &ast::TableWithJoins, outer: Option<&Scope<'_>>) -> Result<Rows> {
        let mut rows = self.factor(&item.relation, outer)?;
        for join in &item.joins {
            rows = self.join(rows, &Namespace::default(), join, outer)?;
        }
        Ok(rows)
    }

    /// Joins the parts of `item` to `earlier` one by one, so that each can be lateral to all before it.
    fn continued(
        &mut self,
        earlier: Rows,
        item: &ast::TableWithJoins,
        outer: Option<&Scope<'_>>,
    ) -> Result<Rows> {
        let mut names = earlier.names;
        let start = Rows { plan: earlier.plan, names: Namespace::default() };
        let mut rows = self.join_factor(
            start,
            &names,
            &item.relation,
            JoinType::Inner,
            &ast::JoinConstraint::None,
            outer,
        )?;
        for join in &item.joins {
            rows = self.join(rows, &names, join, outer)?;
        }
        names.extend(rows.names)?;
        Ok(Rows { plan: rows.plan, names })
    }

    /// One item of `FROM` that reads no item before it.
    fn factor(&mut self, factor: &TableFactor, outer: Option<&Scope<'_>>) -> Result<Rows> {
        if let Some(call) = functions::FunctionItem::of(factor)? {
            let columns = self.function_columns(&call, &Scope::new(&Namespace::default(), outer))?;
            return self.function_rows(one_row(), &call, columns);
        }
        match factor {
            TableFactor::Table {
                name,
                alias,
                with_hints,
                version,
                partitions,
                sample,
                json_path,
                index_hints,
                ..
            } => {
                let has_hints = !with_hints.is_empty() || !index_hints.is_empty();
                refuse(&[
                    (
                        has_hints || version.is_some() || !partitions.is_empty() || json_path.is_some(),
                        "ONLY before a table, nor a hint, version or partition after one",
                    ),
                    (sample.is_some(), "TABLESAMPLE: write WHERE random() < 0.1"),
                ])?;
                self.table(name, alias.as_ref())
                    .map_err(|failure| failure.or_position(position_of_name(name)))
            }
            TableFactor::Derived { subquery, alias, sample, .. } => {
                refuse(&[(sample.is_some(), "TABLESAMPLE: write WHERE random() < 0.1")])?;
                let relation = self.query(subquery, outer)?;
                self.aliased(relation, alias.as_ref(), "")
            }
            TableFactor::NestedJoin { table_with_joins, alias } => {
                let rows = self.join_tree(table_with_joins, outer)?;
                if alias.is_none() {
                    return Ok(rows);
                }
                let relation = functions::relation_of(rows.plan, rows.names.columns)?;
                self.aliased(relation, alias.as_ref(), "")
            }
            other => Err(unsupported(format_args!("item of FROM such as {:.40}", other.to_string()))),
        }
    }

    fn table(&mut self, written: &ast::ObjectName, alias: Option<&ast::TableAlias>) -> Result<Rows> {
        let parts: Vec<String> =
            written.0.iter().filter_map(ast::ObjectNamePart::as_ident).map(normalized).collect();
        let reference = match &parts[..] {
            [table] => TableReference::bare(table.as_str()),
            [schema, table] => TableReference::partial(schema.as_str(), table.as_str()),
            [catalog, schema, table] => {
                TableReference::full(catalog.as_str(), schema.as_str(), table.as_str())
            }
            _ => {
                return Err(error(
                    sqlstate::UNDEFINED_TABLE,
                    format!("the name {written} has too many parts"),
                ));
            }
        };
        if let [name] = &parts[..]
            && let Some(cte) = self.ctes.iter_mut().rfind(|cte| cte.name == *name)
        {
            cte.references += 1;
            let relation = cte.relation.clone();
            return self.aliased(relation, alias, name);
        }
        let Some(plan) = self.tables.get(&table_key(&reference)) else {
            return Err(error(sqlstate::UNDEFINED_TABLE, format!("there is no table {reference}")));
        };
        let key = self.session.primary_key(plan);
        let mut relation =
            result::import(new_reference(plan.clone(), &|operator| self.session.is_volatile(operator))?)?;
        let positions = key.map(|key| {
            key.iter()
                .filter_map(|name| relation.columns.iter().position(|(own, _)| own == name))
                .collect::<Vec<_>>()
        });
        if let LogicalPlan::SubqueryAlias(own) = &relation.plan {
            relation.plan = own.input.as_ref().clone();
        }
        let rows = self.aliased(relation, alias, reference.table())?;
        let columns = rows.plan.schema().columns();
        if let Some(qualifier) = columns.first().and_then(|column| column.relation.clone()) {
            self.table_keys.insert(
                qualifier,
                positions.map(|key| key.into_iter().map(|it| columns[it].clone()).collect()),
            );
        }
        Ok(rows)
    }

    fn aliased(
        &mut self,
        relation: Relation,
        alias: Option<&ast::TableAlias>,
        own_name: &str,
    ) -> Result<Rows> {
        match alias {
            Some(alias) => self.rows_named(rename_columns(relation, alias)?, &normalized(&alias.name)),
            None => self.rows_named(relation, own_name),
        }
    }

    /// `relation` under a qualifier that is like `name` and that no other has.
    pub(super) fn qualified(&mut self, relation: Relation, name: &str) -> Result<Relation> {
        let qualifier = self.new_qualifier(if name.is_empty() { "subquery" } else { name });
        let plan = LogicalPlan::SubqueryAlias(SubqueryAlias::try_new(Arc::new(relation.plan), qualifier)?);
        self.columns.add(plan.schema());
        Ok(Relation { plan, columns: relation.columns })
    }

    /// `relation` as the item of `FROM` that is called `name`. An empty name stands for none.
    pub(super) fn rows_named(&mut self, mut relation: Relation, name: &str) -> Result<Rows> {
        let mut has_presence = false;
        if self.whole_rows.contains(&name.to_ascii_lowercase())
            && relation.columns.iter().all(|(own, _)| own != name)
        {
            relation.plan = with_presence(relation.plan)?;
            has_presence = true;
        }
        for ((_, sql_type), field) in relation.columns.iter_mut().zip(relation.plan.schema().fields()) {
            // Only a column that is always NULL can still take any type.
            if *sql_type == Type::Unknown && !field.data_type().is_null() {
                *sql_type = Type::Text;
            }
        }
        let relation = self.qualified(relation, name)?;
        let columns = relation.values();
        let presence = has_presence
            .then(|| Expr::Column(Column::from(relation.plan.schema().qualified_field(columns.len()))));
        let mut names = Namespace { ranges: Vec::new(), columns: columns.clone() };
        if !name.is_empty() {
            names.ranges.push(Range { name: name.to_owned(), columns, presence, is_scalar: false });
        }
        Ok(Rows { plan: relation.plan, names })
    }
}

/// Adds a column that is never NULL. A lateral subquery must stay on top.
fn with_presence(plan: LogicalPlan) -> Result<LogicalPlan> {
    if let LogicalPlan::Subquery(lateral) = plan {
        return Ok(LogicalPlan::Subquery(super::expr::subquery(with_presence(
            lateral.subquery.as_ref().clone(),
        )?)));
    }
    let exprs =
        plan.schema().columns().into_iter().map(Expr::Column).chain([lit(true).alias(PRESENCE_COLUMN)]);
    Ok(LogicalPlan::Projection(Projection::try_new(exprs.collect(), Arc::new(plan))?))
}
