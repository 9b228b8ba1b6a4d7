//! `GROUP BY`, and the operator that computes a query's aggregates.

use std::sync::Arc;

use datafusion_common::{Column, DFSchema};
use datafusion_expr::expr::{Exists, InSubquery, SetComparison};
use datafusion_expr::{Aggregate, Expr, GroupingSet, LogicalPlan};
use datafusion_functions_aggregate::expr_fn::min;
use kelir_functions::aggregates::single_value;
use kelir_functions::comparison::{equality_key, needs_equality_key};
use sqlparser::ast::{self, GroupByExpr};

use super::select::has_aggregate;
use super::stages::{Computed, Restricted, extend, forbid, replace_in};
use crate::bind::errors::{error, position_of, refuse, unsupported};
use crate::bind::expr::unbracketed;
use crate::bind::scope::{Scope, find_column, outer_references};
use crate::bind::{Binder, Typed, normalized};
use crate::{Result, sqlstate};

const MAX_GROUPING_SETS: usize = 4096;

/// A bound `GROUP BY`.
pub(super) struct Groups {
    keys: Vec<Typed>,
    /// The positions of the keys of each grouping set. A plain `GROUP BY` has one set.
    sets: Vec<Vec<usize>>,
}

impl Default for Groups {
    fn default() -> Self {
        Self { keys: Vec::new(), sets: vec![Vec::new()] }
    }
}

impl Groups {
    fn add_key(&mut self, key: Typed) -> usize {
        self.keys.iter().position(|known| known.expr == key.expr).unwrap_or_else(|| {
            self.keys.push(key);
            self.keys.len() - 1
        })
    }

    /// Pairs each set so far with each of `alternatives`.
    fn multiply(&mut self, alternatives: &[Vec<usize>]) -> Result<()> {
        refuse(&[(
            self.sets.len() * alternatives.len() > MAX_GROUPING_SETS,
            "GROUP BY of more than 4096 grouping sets",
        )])?;
        let pairs =
            self.sets.iter().flat_map(|set| alternatives.iter().map(move |more| [&set[..], more].concat()));
        self.sets = pairs.collect();
        Ok(())
    }
}

impl Binder<'_> {
    pub(super) fn groups(
        &mut self,
        written: Option<&GroupByExpr>,
        scope: &Scope<'_>,
    ) -> Result<Option<Groups>> {
        let mut groups = Groups::default();
        let Some(GroupByExpr::All(modifiers) | GroupByExpr::Expressions(_, modifiers)) = written else {
            return Ok(None);
        };
        refuse(&[(!modifiers.is_empty(), "WITH after GROUP BY: write GROUP BY ROLLUP (…)")])?;
        match written {
            Some(GroupByExpr::Expressions(items, _)) if items.is_empty() => return Ok(None),
            Some(GroupByExpr::Expressions(items, _)) => {
                for item in items {
                    let alternatives = self.grouping_sets(item, &mut groups, scope)?;
                    groups.multiply(&alternatives)?;
                }
            }
            _ => {
                let keys = scope.aliases.iter().filter(|output| !has_aggregate(&output.value.expr));
                groups.sets = vec![keys.map(|output| groups.add_key(output.value.clone())).collect()];
            }
        }
        Ok(Some(groups))
    }

    /// The sets of keys that one item of `GROUP BY` stands for.
    fn grouping_sets(
        &mut self,
        item: &ast::Expr,
        groups: &mut Groups,
        scope: &Scope<'_>,
    ) -> Result<Vec<Vec<usize>>> {
        let mut bind_all = |lists: &[Vec<ast::Expr>]| -> Result<Vec<Vec<usize>>> {
            let mut bind = |list: &Vec<ast::Expr>| {
                list.iter().map(|key| Ok(groups.add_key(self.group_key(key, scope)?))).collect()
            };
            lists.iter().map(&mut bind).collect()
        };
        match item {
            ast::Expr::Rollup(parts) => {
                let parts = bind_all(parts)?;
                Ok((0..=parts.len()).rev().map(|length| parts[..length].concat()).collect())
            }
            ast::Expr::Cube(parts) => {
                let mut cube = Groups::default();
                for part in bind_all(parts)? {
                    cube.multiply(&[part, Vec::new()])?;
                }
                Ok(cube.sets)
            }
            ast::Expr::GroupingSets(sets) => bind_all(sets),
            ast::Expr::Tuple(keys) => bind_all(std::slice::from_ref(keys)),
            key => bind_all(&[vec![key.clone()]]),
        }
    }

    /// A name means a column of the input if there is one, and else a column of the select list.
    fn group_key(&mut self, written: &ast::Expr, scope: &Scope<'_>) -> Result<Typed> {
        let mut output = self.numbered_output(written, scope.aliases, "GROUP BY")?;
        if let ast::Expr::Identifier(name) = unbracketed(written)
            && find_column(&scope.names.columns, &normalized(name))?.is_none()
        {
            output = self.named_output(written, scope.aliases, "GROUP BY")?;
        }
        let key = match output {
            Some(position) => scope.aliases[position].value.clone(),
            None => self.expr(written, scope)?,
        };
        forbid(&key.expr, Restricted::ALL_BUT_SETS, "GROUP BY")
            .map_err(|it| it.or_position(position_of(written)))?;
        Ok(key)
    }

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
                    stage.values.push((
                        key.expr.clone(),
                        datafusion_expr::when(is_present, Expr::Column(shown)).end()?,
                    ));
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
            calls.push(datafusion_functions_aggregate::count::count_all());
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
