//! `USING` and `NATURAL` joins, which give one column for each pair of keys.
//!
//! DataFusion keeps both columns, and lets `*` or the bare name mean one of them, which an outer join may
//! have filled with NULL. So each such join is put in marked brackets, and planned with a projection above it.
//! If the query names a key that this would drop, both stay, unless DataFusion would then read the wrong one.

mod names;

use std::sync::Arc;

use datafusion_common::tree_node::Transformed;
use datafusion_common::{Column, Result};
use datafusion_expr::binary::comparison_coercion;
use datafusion_expr::planner::{PlannedRelation, RelationPlanner, RelationPlannerContext, RelationPlanning};
use datafusion_expr::{
    Expr, ExprSchemable, Join, JoinConstraint, JoinType, LogicalPlan, LogicalPlanBuilder, lit, when,
};
use sqlparser::ast::{self, TableFactor};

use self::names::{Names, Scope, merging};
use super::depth::STACK_PER_LEVEL;
use crate::Error;

/// Plans the joins that it has marked.
#[derive(Debug)]
pub(super) struct MergedKeys(Names);

struct Key {
    left: Column,
    right: Column,
    merged: Expr,
    /// The one of the two whose place and name the merged key takes.
    replaced: Column,
}

impl Key {
    fn new(join: &Join, left: &Column, right: &Column) -> Result<Self> {
        let (left_value, right_value) = (Expr::Column(left.clone()), Expr::Column(right.clone()));
        let types = [left_value.get_type(&join.schema)?, right_value.get_type(&join.schema)?];
        let (replaced, mut merged) = match join.join_type {
            JoinType::Right => (right, right_value),
            JoinType::Full => (left, when(left_value.clone().is_null(), right_value).otherwise(left_value)?),
            _ => (left, left_value),
        };
        let are_alike =
            types.iter().all(|kind| kind.is_integer()) || types.iter().all(|kind| kind.is_string());
        if let Some(common) = comparison_coercion(&types[0], &types[1]).filter(|_| !are_alike) {
            merged = merged.cast_to(&common, &join.schema)?;
        }
        if merged.try_as_col().is_none() {
            merged = merged.alias_qualified(replaced.relation.clone(), &replaced.name);
        }
        Ok(Self { left: left.clone(), right: right.clone(), merged, replaced: replaced.clone() })
    }

    fn is(&self, column: &Column) -> bool {
        self.merged.try_as_col() == Some(column)
    }

    fn refusal(&self) -> Error {
        let Self { left, right, .. } = self;
        Error::Query(format!(
            "a join merges {left} and {right}, and the query also names one of them: write ON {left} = {right}"
        ))
    }
}

fn key_named<'a>(keys: &'a [Key], column: &Column) -> Option<&'a Key> {
    keys.iter().find(|key| key.left.name == column.name)
}

fn with_constraint(join: Join, join_constraint: JoinConstraint) -> LogicalPlan {
    LogicalPlan::Join(Join { join_constraint, ..join })
}

/// Whether `table.*` would list the table's columns in another order once the keys stand first.
fn moves_listed_key<'a>(scope: &Scope, columns: &[Column], first: impl Iterator<Item = &'a Column>) -> bool {
    let first: Vec<_> = first.collect();
    first.iter().filter(|key| scope.names_all_of_table(key)).any(|key| {
        let same_table = |column: &&Column| column.relation == key.relation;
        first.iter().copied().filter(same_table).zip(columns.iter().filter(same_table)).any(|(a, b)| a != b)
    })
}

impl MergedKeys {
    /// Marks the joins of `statement`.
    pub fn of(statement: &mut ast::Statement) -> crate::Result<Self> {
        Names::of(statement).map(Self)
    }

    /// Once names are resolved, `USING` would only hide columns from the `*` of a query that reads this one.
    pub fn resolved(query: LogicalPlan) -> Result<LogicalPlan> {
        let plain = query.transform_up_with_subqueries(|plan| match plan {
            LogicalPlan::Join(join) if join.join_constraint == JoinConstraint::Using => {
                Ok(Transformed::yes(with_constraint(join, JoinConstraint::On)))
            }
            other => Ok(Transformed::no(other)),
        });
        Ok(plain?.data)
    }

    fn merge(&self, scope: &Scope, join: Join, kind: JoinType, is_natural: bool) -> Result<LogicalPlan> {
        // Tables without a column in common come as a cross join.
        if join.on.is_empty() {
            let [left, right] = [join.left, join.right].map(Arc::unwrap_or_clone);
            return LogicalPlanBuilder::from(left).join_on(right, kind, [lit(true)])?.build();
        }
        let columns = join.schema.columns();
        let pairs =
            join.on.iter().filter_map(|(left, right)| Some((left.try_as_col()?, right.try_as_col()?)));
        let mut keys = pairs.map(|(left, right)| Key::new(&join, left, right)).collect::<Result<Vec<_>>>()?;
        if is_natural {
            keys.sort_by_key(|key| columns.iter().position(|column| *column == key.left));
        }
        let is_lost = |column: &Column| key_named(&keys, column).is_some_and(|key| !key.is(column));
        if columns.iter().any(|column| is_lost(column) && scope.names_by_table(column)) {
            return self.keep_both(scope, join, &keys);
        }
        let projected: Vec<_> = if scope.has_wildcard {
            if moves_listed_key(scope, &columns, keys.iter().map(|key| &key.replaced)) {
                return Err(keys[0].refusal().into());
            }
            let others = columns.into_iter().filter(|column| key_named(&keys, column).is_none());
            keys.iter().map(|key| key.merged.clone()).chain(others.map(Expr::Column)).collect()
        } else {
            let in_place = |column| match key_named(&keys, &column) {
                Some(key) => (key.replaced == column).then(|| key.merged.clone()),
                None => Some(Expr::Column(column)),
            };
            columns.into_iter().filter_map(in_place).collect()
        };
        LogicalPlanBuilder::from(with_constraint(join, JoinConstraint::On)).project(projected)?.build()
    }

    /// Of two keys DataFusion takes the first in the alphabet for `*`, and the left for a name, also for that
    /// in a later `USING`.
    fn keep_both(&self, scope: &Scope, join: Join, keys: &[Key]) -> Result<LogicalPlan> {
        let is_named = |key: &Key| scope.joins > 1 || scope.bare.contains(&key.left.name.to_lowercase());
        if !scope.has_wildcard && !keys.iter().any(is_named) {
            return Ok(with_constraint(join, JoinConstraint::On));
        }
        let columns = join.schema.columns();
        let listed = || keys.iter().map(|key| (&key.left).min(&key.right));
        let is_misread = |(key, listed): &(&Key, &Column)| {
            let are_equal = join.join_type == JoinType::Inner && key.is(&key.left);
            let is_misnamed = is_named(key) && !key.is(&key.left);
            let is_mislisted = scope.has_wildcard && (scope.joins > 1 || !(are_equal || key.is(listed)));
            is_misnamed
                || is_mislisted
                || scope.contested.contains(&key.left.name.to_lowercase())
                || self.0.has_namesake_under_wildcard((&key.left).max(&key.right))
        };
        if let Some((key, _)) = keys.iter().zip(listed()).find(is_misread) {
            return Err(key.refusal().into());
        }
        if !scope.has_wildcard {
            return Ok(LogicalPlan::Join(join));
        }
        if moves_listed_key(scope, &columns, listed()) {
            return Err(keys[0].refusal().into());
        }
        let others = columns.iter().filter(|&column| listed().all(|key| key != column));
        let projected: Vec<_> = listed().chain(others).cloned().map(Expr::Column).collect();
        LogicalPlanBuilder::from(LogicalPlan::Join(join)).project(projected)?.build()
    }
}

impl RelationPlanner for MergedKeys {
    fn plan_relation(
        &self,
        relation: TableFactor,
        context: &mut dyn RelationPlannerContext,
    ) -> Result<RelationPlanning> {
        match relation {
            TableFactor::NestedJoin { table_with_joins, alias: Some(alias) }
                if let Some(scope) = self.0.scope_of(&alias)
                    && let Some(last) = table_with_joins.joins.last()
                    && let Some((kind, is_natural)) = merging(&last.join_operator) =>
            {
                let join = TableFactor::NestedJoin { table_with_joins, alias: None };
                let stack = STACK_PER_LEVEL * 2;
                let plan = stacker::maybe_grow(stack, 4 * stack, || match context.plan(join)? {
                    LogicalPlan::Join(join) => self.merge(scope, join, kind, is_natural),
                    other => Ok(other),
                })?;
                Ok(RelationPlanning::Planned(Box::new(PlannedRelation::new(plan, None))))
            }
            other => Ok(RelationPlanning::Original(Box::new(other))),
        }
    }
}
