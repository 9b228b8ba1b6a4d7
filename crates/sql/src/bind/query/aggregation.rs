//! The operator that groups a query's rows and computes its aggregates.

use std::sync::Arc;

use datafusion_common::{Column, DFSchema};
use datafusion_expr::expr::{Exists, InSubquery, SetComparison};
use datafusion_expr::{Aggregate, Expr, GroupingSet, LogicalPlan, when};
use datafusion_functions_aggregate::count::count_all;
use datafusion_functions_aggregate::expr_fn::min;
use kelir_functions::aggregates::single_value;
use kelir_functions::comparison::{equality_key, needs_equality_key};

use super::grouping::Groups;
use super::stages::{Computed, extend, replace_in};
use crate::bind::Binder;
use crate::bind::errors::{error, refuse, unsupported};
use crate::bind::scope::outer_references;
use crate::{Result, sqlstate};

impl Binder<'_> {
    /// Groups the rows of `plan`, and rewrites `exprs` to read the groups.
    pub(super) fn group(
        &mut self,
        mut plan: LogicalPlan,
        groups: Groups,
        exprs: &mut [&mut Expr],
    ) -> Result<LogicalPlan> {
        let has_sets = groups.sets.len() != 1;
        let mut inputs: Vec<Expr> = groups.keys.iter().map(|key| key.expr.clone()).collect();
        plan = self.expand_sets(plan, &mut inputs.iter_mut().collect::<Vec<_>>())?;
        let mut stage = Stage::default();
        let mut precomputed = Vec::new();
        for (key, input) in groups.keys.iter().zip(inputs) {
            let mut compared = equality_key(input.clone(), &key.sql_type);
            // The keys of grouping sets cannot have aliases.
            if has_sets && compared.try_as_col().is_none() {
                let name = self.new_name("group");
                precomputed.push(compared.alias(&name));
                compared = Expr::Column(Column::from_name(name));
            }
            let mut value = stage.keys.add(compared, &|_| false);
            stage.key_columns.push(value.clone());
            if needs_equality_key(&key.sql_type) {
                refuse(&[(
                    has_sets && !key.sql_type.is_held_as_text(),
                    "grouping sets with a key of this type",
                )])?;
                // Equal values may be written differently, and the group shows one of them.
                let shown = stage.add_call(named_like(min(input), &key.expr));
                if !has_sets {
                    value = shown;
                } else {
                    let is_present = Expr::Column(value).is_not_null();
                    stage.values.push((key.expr.clone(), when(is_present, Expr::Column(shown)).end()?));
                    continue;
                }
            }
            if has_sets || key.expr.as_literal().is_none() {
                stage.values.push((key.expr.clone(), Expr::Column(value)));
            }
        }
        if !precomputed.is_empty() {
            plan = extend(plan, precomputed)?;
        }
        let schema = plan.schema().clone();
        replace_in(exprs, &mut |part| self.grouped_value(part, &groups, &mut stage, &schema))?;
        let keys = if has_sets {
            let set = |positions: &Vec<usize>| {
                let used = (0..groups.keys.len()).filter(|position| positions.contains(position));
                used.map(|position| Expr::Column(stage.key_columns[position].clone())).collect()
            };
            vec![Expr::GroupingSet(GroupingSet::GroupingSets(groups.sets.iter().map(set).collect()))]
        } else {
            stage.keys.into_exprs()
        };
        let mut calls = stage.calls.into_exprs();
        // DataFusion needs something to compute.
        if keys.is_empty() && calls.is_empty() {
            calls.push(count_all());
        }
        Ok(LogicalPlan::Aggregate(Aggregate::try_new(Arc::new(plan), keys, calls)?))
    }

    /// What `part` is in terms of the groups, or `None` if that depends on its operands.
    fn grouped_value(
        &self,
        part: &Expr,
        groups: &Groups,
        stage: &mut Stage,
        input: &DFSchema,
    ) -> Result<Option<Expr>> {
        if let Some((_, value)) = stage.values.iter().find(|(key, _)| key == part) {
            return Ok(Some(value.clone()));
        }
        match part {
            Expr::AggregateFunction(call) => {
                let mut call = call.clone();
                if call.func.name() == "grouping" {
                    for argument in &mut call.params.args {
                        let position = groups.keys.iter().position(|key| key.expr == *argument);
                        let message = "the arguments of GROUPING must be keys of GROUP BY";
                        let position = position.ok_or_else(|| error(sqlstate::GROUPING_ERROR, message))?;
                        *argument = Expr::Column(stage.key_columns[position].clone());
                    }
                }
                Ok(Some(Expr::Column(stage.add_call(Expr::AggregateFunction(call)))))
            }
            Expr::Column(column) => self.dependent_column(column, groups, stage).map(Some),
            Expr::ScalarSubquery(subquery)
            | Expr::Exists(Exists { subquery, .. })
            | Expr::InSubquery(InSubquery { subquery, .. })
            | Expr::SetComparison(SetComparison { subquery, .. }) => {
                for column in outer_references(&subquery.subquery, input)? {
                    let reference = Expr::Column(column);
                    if self.grouped_value(&reference, groups, stage, input)?.as_ref() != Some(&reference) {
                        return Err(unsupported("subquery that reads such a key of a grouping set"));
                    }
                }
                Ok(None)
            }
            _ => Ok(None),
        }
    }

    /// A column that is no key, which is allowed if the keys determine its row.
    ///
    /// A file declares no primary key. So if any of its columns is a key, each group is checked as the query runs.
    fn dependent_column(&self, column: &Column, groups: &Groups, stage: &mut Stage) -> Result<Expr> {
        let is_key = |other: &Column| groups.keys.iter().any(|key| key.expr.try_as_col() == Some(other));
        let has_key_of_table = groups
            .keys
            .iter()
            .any(|key| key.expr.try_as_col().is_some_and(|key| key.relation == column.relation));
        let reference = Expr::Column(column.clone());
        match column.relation.as_ref().and_then(|table| self.table_keys.get(table)) {
            Some(Some(primary)) if groups.sets.len() == 1 && primary.iter().all(is_key) => {
                stage.keys.add(reference.clone(), &|_| false);
            }
            Some(None) if groups.sets.len() == 1 && has_key_of_table => {
                stage.add_call(named_like(single_value(reference.clone(), &column.flat_name()), &reference));
            }
            _ => {
                let message =
                    format!("the column {} must be in GROUP BY, or inside an aggregate", column.flat_name());
                return Err(error(sqlstate::GROUPING_ERROR, message));
            }
        }
        Ok(reference)
    }
}

/// What the aggregating operator computes.
#[derive(Default)]
struct Stage {
    keys: Computed,
    calls: Computed,
    /// For each key as it is written, the column by which the rows are grouped.
    key_columns: Vec<Column>,
    /// Each key as it is written, and its value in a group.
    values: Vec<(Expr, Expr)>,
}

impl Stage {
    fn add_call(&mut self, call: Expr) -> Column {
        let keys = &self.keys;
        self.calls.add(call, &|name| keys.has_name(name))
    }
}

/// `call` under the name of `original` if that is a column, so that a subquery still finds it.
fn named_like(call: Expr, original: &Expr) -> Expr {
    match original.try_as_col() {
        Some(column) => call.alias_qualified(column.relation.clone(), &column.name),
        None => call,
    }
}
